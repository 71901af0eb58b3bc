#!/usr/bin/env python3
"""Writes server/provider/models.tsv from the tables in the npm package of pi-ai.

It needs `npm`. Run it before a release, and read the diff.
"""

import json
import re
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PACKAGE = "@earendil-works/pi-ai"
TABLE = Path(__file__).parent.parent / "server/provider/models.tsv"
# og's name for each provider, and the package's. The first row that fits is used, so makers come first.
PROVIDERS = {
    "anthropic": "anthropic",
    "openai": "openai",
    "gemini": "google",
    "deepseek": "deepseek",
    "xai": "xai",
    "moonshot": "moonshotai",
    "zai": "zai",
    "mistral": "mistral",
    "opencode": "opencode",
    "copilot": "github-copilot",
    "bedrock": "amazon-bedrock",
    "openrouter": "openrouter",
}
WIRES = {
    "anthropic-messages": "anthropic",
    "openai-responses": "responses",
    "google-generative-ai": "google",
}
COLUMNS = "provider id wire window output reasoning efforts traits prices long-prompt-prices"
CREDIT = """\
# Written by scripts/update_models.py. Do not edit it by hand.
# The facts are from {package} {version}, https://github.com/earendil-works/pi, which draws on
# https://models.dev. Both are under the MIT License. Copyright (c) Mario Zechner, and models.dev.
# Prices are dollars per million tokens: input, output, cache read and cache write.
"""

Model = dict[str, Any]


def reasoning(model: Model) -> str:
    """How the model is asked to think."""
    compat = model.get("compat", {})
    if not model["reasoning"]:
        return "none"
    if "claude" in model["id"]:
        # Some providers' rows do not say, but only models that think adaptively have named efforts.
        is_adaptive = compat.get("forceAdaptiveThinking") or "max" in model.get("thinkingLevelMap", {})
        return "adaptive" if is_adaptive else "budget"
    if compat.get("thinkingConfig") == "budget" or "gemini-2" in model["id"]:
        return "budget"
    return "effort"


def efforts(model: Model) -> str:
    """The package lists an effort as null if the model refuses it."""
    levels = model.get("thinkingLevelMap", {})
    return ",".join(level for level in ("low", "medium", "high") if levels.get(level, level))


def traits(model: Model) -> str:
    name = model["id"].lower()
    gpt = re.search(r"gpt-(\d+)(?![\do])", name)
    has = {
        "vision": "image" in model["input"],
        "patches": "codex" in name or bool(gpt and 5 <= int(gpt[1]) < 35),
        "replay": model.get("compat", {}).get("requiresReasoningContentOnAssistantMessages"),
    }
    return ",".join(trait for trait, holds in has.items() if holds)


def rates(cost: dict[str, float]) -> str:
    """A cache price of zero means that those tokens are billed as any other input."""
    values = [cost["input"], cost["output"], cost["cacheRead"], cost["cacheWrite"]]
    return ",".join(f"{value or (cost['input'] if index > 1 else 0):g}" for index, value in enumerate(values))


def prices(provider: str, model: Model) -> list[str]:
    cost = model["cost"]
    is_free = model["id"].endswith("-free")
    # Copilot is paid for by a plan, and zero is also what the package gives for a price that it lacks.
    if provider == "copilot" or (cost["input"] <= 0 and not is_free):
        return ["", ""]
    tiers = cost.get("tiers", [])
    return [rates(cost), f"{tiers[-1]['inputTokensAbove']},{rates(tiers[-1])}" if tiers else ""]


def rows(provider: str, apis: dict[str, dict[str, Model]]) -> Iterator[str]:
    models = {model["id"]: model for api in apis.values() for model in api.values()}
    for name, model in sorted(models.items()):
        # OpenRouter's aliases and variants add nothing to the model that they stand for.
        is_variant = provider == "openrouter" and re.search("[~:]", name)
        if model.get("type") != "chat" or is_variant:
            continue
        wire = WIRES.get(model["api"], "openai")
        limits = [str(model["contextWindow"]), str(model["maxTokens"])]
        thinking = [reasoning(model), efforts(model) if model["reasoning"] else ""]
        fields = [provider, name, wire, *limits, *thinking, traits(model), *prices(provider, model)]
        yield "\t".join(field or "-" for field in fields)


def read_json(archive: tarfile.TarFile, name: str) -> Any:
    file = archive.extractfile(f"package/{name}")
    if file is None:
        raise SystemExit(f"{PACKAGE} has no {name}. Its layout has changed, so mend this script.")
    return json.load(file)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "pack", "--silent", f"{PACKAGE}@latest"], cwd=folder, check=True)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            version = read_json(archive, "package.json")["version"]
            lines = ["# " + COLUMNS.replace(" ", "\t")]
            for provider, source in PROVIDERS.items():
                lines += rows(provider, read_json(archive, f"dist/providers/data/{source}.json"))
    TABLE.write_text(CREDIT.format(package=PACKAGE, version=version) + "\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
