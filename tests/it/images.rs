//! Images in prompts and results. `conformance` sends them on every wire.

use base64::Engine;

use crate::support::*;

fn sizes_sent(project: &Project) -> Vec<(u32, u32)> {
    let body = project.model.last().to_string();
    let size = |rest: &str| {
        let bytes =
            base64::engine::general_purpose::STANDARD.decode(rest.split('"').next().unwrap()).unwrap();
        let image = image::load_from_memory(&bytes).unwrap();
        (image.width(), image.height())
    };
    body.split(";base64,").skip(1).map(size).collect()
}

#[test]
fn a_mentioned_image_is_sent_scaled_down_and_kept_across_a_restart() {
    let project = Project::new(&[]).scripted([say("A wide one."), say("Still wide.")]);
    project.write("Shot 1.PNG", png(4000, 40));
    project.write_home("other.png", png(3, 3));
    project.og(&["-p", "What are @\"Shot 1.PNG\" and @~/other.png?"]).exits(0);
    project.og(&["-c", "-p", "And now?"]).exits(0);
    assert_eq!(sizes_sent(&project), [(2000, 20), (3, 3)]);
}

#[test]
fn a_damaged_image_is_refused_with_its_cause_and_never_sent() {
    let project = Project::new(&[("text.png", "no image")]);
    project.write("cut.png", &png(50, 50)[..45]);
    assert_each_has(&project.call([read("text.png"), read("cut.png")]), &["not a PNG", "damaged"]);
    assert_eq!(sizes_sent(&project), []);
    let run = project.og(&["-p", "go", "--image", "cut.png"]);
    assert!(run.code != Some(0) && run.stderr.contains("damaged"), "{run:?}");
}

#[test]
fn a_model_without_vision_is_told_of_the_image_and_the_conversation_goes_on() {
    let refusal = || raw(400, r#"{"error":{"message":"image input is not supported by this model"}}"#);
    let project = Project::new(&[]).scripted([refusal(), say("I cannot see it."), refusal(), say("Fine.")]);
    project.write("shot.png", png(4, 4));
    assert_has(&project.og(&["-p", "look", "--image", "shot.png"]).exits(0).stderr, "image");
    assert_eq!(sizes_sent(&project), []);
    assert_has(&project.model.heard(), "image");
    assert_eq!(project.og(&["-c", "-p", "go on"]).exits(0).stdout, "Fine.\n");
}
