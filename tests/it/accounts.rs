//! Bedrock's and Copilot's settings and credentials.

use crate::support::*;

fn bedrock() -> Project {
    let mut project = Project::new(&[]);
    project.set("OG_PROVIDER", "bedrock");
    let settings = format!(
        "Profile = 'work'\nmax_tokens = 777\nendpoint_url = '{}'",
        project.model.url().replace("/v1", "")
    );
    project.write_home(".config/og/plugins/bedrock/config.toml", settings);
    project
}

fn authorization(project: &Project) -> String {
    project.model.then([say("ok")]);
    project.og(&["-p", "go"]).exits(0);
    project.model.state().requests.last().unwrap().headers["authorization"].clone()
}

#[test]
fn bedrock_takes_credentials_in_the_usual_order() {
    let mut project = bedrock();
    assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "no AWS credentials");
    let helper = r#"echo '{"Version":1,"AccessKeyId":"HELPER","SecretAccessKey":"s","Expiration":"2099-01-01T00:00:00Z"}'"#;
    project.write_home(
        ".aws/config",
        format!(
            "[default]\nregion = no\n[profile work]\nregion = eu-west-3\ncredential_process = {helper}\n"
        ),
    );
    let signed = authorization(&project);
    ["Credential=HELPER/", "/eu-west-3/bedrock/"].iter().for_each(|part| assert_has(&signed, part));
    assert_eq!(project.model.last()["inferenceConfig"]["maxTokens"], 777);

    project.write_home(
        ".aws/credentials",
        "\u{feff}[work]\r\n# mine\r\nAWS_ACCESS_KEY_ID = FILE\r\naws_secret_access_key=s\r\n",
    );
    assert_has(&authorization(&project), "Credential=FILE/");
    for (name, value) in [
        ("AWS_ACCESS_KEY_ID", "ENV"),
        ("AWS_SECRET_ACCESS_KEY", "s"),
        ("AWS_REGION", "no"),
        ("OG_BEDROCK_REGION", "us-west-2"),
    ] {
        project.set(name, value);
    }
    let signed = authorization(&project);
    ["Credential=ENV/", "/us-west-2/"].iter().for_each(|part| assert_has(&signed, part));
    project.set("AWS_BEARER_TOKEN_BEDROCK", "token");
    assert_eq!(authorization(&project), "Bearer token");

    project.configure("[plugins]\ndisable = ['bedrock']");
    assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "`plugins.disable` turns that off");
}

#[test]
fn bedrock_lists_profiles_and_on_demand_models() {
    let mut project = bedrock();
    project.set("AWS_BEARER_TOKEN_BEDROCK", "token");
    project.model.page(
        "/inference-profiles",
        json!({"inferenceProfileSummaries": [{"inferenceProfileId": "us.a"}], "nextToken": "n"}),
    );
    project.model.page(
        "/inference-profiles?nextToken=n",
        json!({"inferenceProfileSummaries": [{"inferenceProfileId": "us.b"}]}),
    );
    let models = json!([{"modelId": "c", "inferenceTypesSupported": ["ON_DEMAND"]}, {"modelId": "d", "inferenceTypesSupported": ["INFERENCE_PROFILE"]}]);
    project.model.page("/foundation-models", json!({"modelSummaries": models}));
    assert_eq!(project.og(&["models"]).exits(0).stdout, "  us.a\n  us.b\n  c\n");
}

#[test]
fn copilot_exchanges_its_token_and_refreshes_it() {
    let mut project = Project::new(&[("a", "")]);
    let root = project.model.url().replace("/v1", "");
    project.set("OG_PROVIDER", "copilot");
    project.write_home(
        ".config/og/plugins/copilot/config.toml",
        format!("domain = 'corp.example'\napi_url = '{root}'"),
    );
    project.write_home(".config/github-copilot/hosts.json", r#"{"github.com": {"oauth_token": "personal"}}"#);
    assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "no Copilot sign-in for corp.example");

    project.write_home(
        ".config/github-copilot/apps.json",
        r#"{"corp.example:Iv1.x": {"oauth_token": "oauth-token"}}"#,
    );
    project
        .model
        .page("/v1/models", json!({"data": [{"id": "scripted", "supported_endpoints": ["/responses"]}]}));
    for (refresh_in, refusals, exchanges) in [(1500, 0, 1), (0, 0, 3), (1500, 1, 2)] {
        project.model.page("/copilot_internal/v2/token", json!({"token": "short-lived", "refresh_in": refresh_in, "endpoints": {"api": project.model.url()}}));
        project.model.state().lookups.clear();
        let _ = std::fs::remove_dir_all(project.home.join(".cache"));
        project
            .model
            .then(vec![raw(401, "expired"); refusals].into_iter().chain([calls([read("a")]), say("ok")]));
        let log = project.og(&["-d", "-p", "go"]).exits(0).stderr;
        ["short-lived", "oauth-token"].iter().for_each(|secret| assert_lacks(&log, secret));
        let lookups = project.model.state().lookups.clone();
        assert_eq!(
            lookups.iter().filter(|request| request.headers["authorization"] == "token oauth-token").count(),
            exchanges
        );
    }
    let requests = project.model.state().requests.clone();
    assert_eq!(
        (requests[0].path.as_str(), requests[0].headers["authorization"].as_str()),
        ("/v1/responses", "Bearer short-lived")
    );
    assert_eq!([&requests[0].headers["x-initiator"], &requests[1].headers["x-initiator"]], ["user", "agent"]);
    assert!(requests[0].headers["editor-version"].starts_with("og/"));
}
