//! `--output-schema`: an answer that is one JSON value of a given shape.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use boon::{Compiler, SchemaIndex, Schemas};
use serde_json::Value;

use crate::text;

const MAX_BYTES: u64 = 1 << 20;
const ADDRESS: &str = "og:schema";

pub struct OutputSchema {
    source: Value,
    schemas: Schemas,
    index: SchemaIndex,
}

impl OutputSchema {
    pub fn load(path: &Path) -> Result<Self> {
        let name = path.display();
        let size = std::fs::metadata(path).with_context(|| format!("cannot read the schema {name}"))?.len();
        ensure!(size <= MAX_BYTES, "the schema {name} is over the {} MiB limit.", MAX_BYTES >> 20);
        let bytes = std::fs::read(path).with_context(|| format!("cannot read the schema {name}"))?;
        let source: Value = serde_json::from_str(&text::decode(&bytes))
            .with_context(|| format!("the schema {name} is not valid JSON"))?;
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        let invalid = |why| anyhow!("{name} is not a valid JSON Schema: {why:#}");
        compiler.add_resource(ADDRESS, source.clone()).map_err(invalid)?;
        let index = compiler.compile(ADDRESS, &mut schemas).map_err(invalid)?;
        Ok(Self { source, schemas, index })
    }

    /// What goes after the prompt.
    pub fn request(&self) -> String {
        format!(
            "\n\nYour last reply must be one JSON value that fits this JSON Schema, and nothing else:\n{}",
            self.source
        )
    }

    /// The error says what is wrong with the answer.
    pub fn read(&self, answer: &str) -> Result<Value, String> {
        let json = serde_json::from_str(answer).or_else(|why| {
            serde_json::from_str(text::code_block(answer).unwrap_or_default()).map_err(|_| why)
        });
        let value: Value = json.map_err(|why| format!("it is not JSON: {why}"))?;
        self.schemas
            .validate(&value, self.index)
            .map_err(|why| text::clip(&format!("{why:#}"), 2000).into_owned())?;
        Ok(value)
    }
}
