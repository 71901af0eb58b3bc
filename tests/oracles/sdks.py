"""Checks og's requests, given as JSON on stdin, against the providers' own SDKs."""

import json
import os
import sys

import botocore.session
import jsonschema
import ollama
import pydantic
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.validate import validate_parameters
from google.genai import types as google
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

MODEL = os.environ["OG_MODEL"]
BEDROCK = botocore.session.get_session().create_client(
    "bedrock-runtime", "us-east-1", endpoint_url=os.environ["OG_BEDROCK_ENDPOINT_URL"]
)


def typed_as(params):
    # Validating with pydantic itself passes bad messages, so go through its JSON Schema.
    schema = pydantic.TypeAdapter(params).json_schema()
    validator = jsonschema.Draft202012Validator(schema)

    def check(body, _request):
        validator.validate(body)
        assert set(body) <= set(schema["properties"]), set(body) - set(schema["properties"])

    return check


def check_google(body, _request):
    config = {**body["generationConfig"], **{key: body[key] for key in ("tools", "systemInstruction")}}
    assert set(body) == {"contents", "generationConfig", "tools", "systemInstruction"}
    google.GenerateContentConfig.model_validate(config)
    for content in body["contents"]:
        google.Content.model_validate_json(json.dumps(content))


def check_ollama(body, _request):
    messages = []
    for message in body["messages"]:
        # The SDK takes an image as an object, and sends it as Base64.
        images = message.get("images", [])
        typed = ollama.Message.model_validate({**message, "images": [{"value": data} for data in images]})
        assert typed.model_dump()["images"] == images
        messages.append(typed)
    ollama._types.ChatRequest.model_validate({**body, "messages": messages})


def check_bedrock(body, request):
    shape = BEDROCK.meta.service_model.operation_model("ConverseStream").input_shape
    validate_parameters({**body, "modelId": MODEL}, shape)

    headers = request["headers"]
    claimed = dict(part.strip().split("=") for part in headers["authorization"].split(" ", 1)[1].split(","))
    names = claimed["SignedHeaders"].split(";")
    assert {"host", "x-amz-date", "x-amz-security-token"} <= set(names)
    url = f"http://{headers['host']}{request['path']}"
    again = AWSRequest("POST", url, {name: headers[name] for name in names}, request["body"].encode())
    again.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials("AKIDEXAMPLE", "secret", "session"), "bedrock", "us-east-1")
    text = signer.string_to_sign(again, signer.canonical_request(again))
    assert signer.signature(text, again) == claimed["Signature"]


CHECKS = {
    "openai": typed_as(CompletionCreateParamsStreaming),
    "responses": typed_as(ResponseCreateParamsStreaming),
    "anthropic": typed_as(MessageCreateParamsStreaming),
    "google": check_google,
    "ollama": check_ollama,
    "bedrock": check_bedrock,
}


def is_refused(request, body):
    try:
        CHECKS[request["wire"]](body, request)
    except (jsonschema.ValidationError, pydantic.ValidationError, botocore.exceptions.ParamValidationError):
        return True
    return False


requests = json.load(sys.stdin)
for request in requests:
    body = json.loads(request["body"])
    CHECKS[request["wire"]](body, request)
    # A check that passes a broken history proves nothing.
    history = next(key for key in ("messages", "input", "contents") if key in body)
    assert is_refused(request, {**body, history: [{"role": 7}]}), request["wire"]

# og reads the scripted model's frames, so botocore must read them the same way.
reply = BEDROCK.converse_stream(modelId=MODEL, messages=[{"role": "user", "content": [{"text": "hi"}]}])
events = list(reply["stream"])
deltas = [event["contentBlockDelta"]["delta"] for event in events if "contentBlockDelta" in event]
assert json.loads("".join(delta["toolUse"]["input"] for delta in deltas if "toolUse" in delta)) == {
    "path": "a"
}
assert events[-2] == {"messageStop": {"stopReason": "tool_use"}}
print(len(requests), "requests")
