//! Tables and views from dbt: models, sources and `manifest.json`.

use super::{Basis, Definition, Fact, Level, Table, View, ddl};
use crate::engine::{Engine, Layout};
use crate::source::dbt::{Materialization, ModelConfig, SourceTable};
use crate::source::{File, Mapped, Place, Script};
use crate::syntax::{self, split_name};
use crate::value::{Name, Type, Unit, name};
use serde_json::Value as Json;
use std::sync::Arc;

/// A model is known by its file's name, which baselines hold, and also by its name in the warehouse.
pub(crate) fn model(script: Script) -> Vec<Definition> {
    let Some(model) = script.model.clone() else { return Vec::new() };
    let parts = |own: &[String; 2]| own.iter().map(|part| name(part)).collect::<Vec<_>>();
    let own = parts(&model.relation);
    let deployed = model.deployed.as_ref().map(parts).filter(|deployed| *deployed != own);
    let mut fact = relation(own.clone(), &model.config, &Arc::new(script));
    if let Fact::Table(table) = &mut fact {
        Arc::make_mut(table).deployed.clone_from(&deployed);
    }
    let alias = deployed.map(|deployed| Definition::shared(deployed, Fact::Alias(own.clone())));
    [Definition::shared(own, fact)].into_iter().chain(alias).collect()
}

fn relation(name: Vec<Name>, config: &ModelConfig, script: &Arc<Script>) -> Fact {
    let place = Place::new(&script.file, 0..0);
    if Materialization::of(config) != Materialization::View {
        let mut table = Table::new(name, Basis::Dbt, Some(place));
        partition(config, &mut table, script.engine);
        return Fact::Table(Arc::new(table));
    }
    let tokens = syntax::lex(script.text(), script.engine.dialect).tokens;
    let query = syntax::split(script.text(), &tokens).last();
    let body = query.map(|query| query.tokens.to_vec()).unwrap_or_default();
    Fact::View(Arc::new(View {
        name,
        columns: Vec::new(),
        script: script.clone(),
        body,
        database: None,
        place,
    }))
}

fn strings(value: &Json) -> Vec<&str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Json::as_str).collect()
}

fn partition(config: &ModelConfig, table: &mut Table, engine: &Engine) {
    let setting = |key: &str| config.get(key).unwrap_or(&Json::Null);
    let by = setting("partition_by");
    let text = |key: &str| by[key].as_str().map(name);
    let grain = text("granularity").and_then(|unit| Unit::parse(&unit)).or(Some(Unit::Day));
    table.requires_filter = setting("require_partition_filter") == true;
    table.has_statistics = ["table_type", "file_format", "table_format"]
        .iter()
        .any(|key| setting(key) == "delta" || setting(key) == "iceberg");
    table.lifetime =
        setting("partition_expiration_days").as_u64().or(setting("lifecycle").as_u64());
    let clustering = ["cluster_by", "clustered_by", "liquid_clustered_by"]
        .into_iter()
        .flat_map(|key| strings(setting(key)));
    table.clustering =
        clustering.flat_map(|list| list.split(',')).map(|column| name(column.trim())).collect();
    if let Some(fields) = text("fields") {
        let types = text("data_types").unwrap_or_default();
        let mut types = types.split(',').map(|kind| Type::parse(kind.trim()));
        for field in fields.split(',').map(|field| name(field.trim())) {
            match types.next().filter(|kind| *kind != Type::Other).unwrap_or(Type::Text) {
                kind if kind.is_temporal() => {
                    table.add_column(field.clone(), Some(kind));
                    table.partition_automatically(field, text("generate_column_name"), grain);
                }
                kind => table.add_level(Level::on(Layout::Directory, field), Some(kind)),
            }
        }
    } else if let Some(field) = text("field") {
        let kind = engine.type_named(&text("data_type").unwrap_or("date".into()));
        let column =
            if by["time_ingestion_partitioning"] == true { "_partitiontime".into() } else { field };
        table.partition_by_time(column, Some(kind), grain);
    } else {
        let properties = setting("properties");
        let arrays =
            [&properties["partitioning"], &properties["partitioned_by"]].map(strings).concat();
        let in_arrays = arrays.iter().flat_map(|array| array.split('\'').skip(1).step_by(2));
        let items: Vec<_> = [by, setting("partitioned_by")]
            .into_iter()
            .flat_map(strings)
            .chain(in_arrays)
            .collect();
        let is_iceberg = ["table_type", "file_format", "table_format"]
            .iter()
            .any(|key| setting(key) == "iceberg")
            || !properties["partitioning"].is_null();
        let plain = if is_iceberg { Layout::IcebergIdentity } else { Layout::Directory };
        ddl::listed_levels(&items, plain, table, engine);
    }
}

/// A source says how it is partitioned only if it is an external table.
fn external(name_parts: Vec<Name>, properties: &Json, file: &Arc<File>) -> Option<Definition> {
    let mut table = Table::new(name_parts.clone(), Basis::Dbt, Some(Place::new(file, 0..0)));
    for partition in properties["external"]["partitions"].as_array()? {
        let column = partition.as_str().or(partition["name"].as_str())?;
        let kind = partition["data_type"].as_str().map(|kind| Type::parse(&name(kind)));
        table.add_level(Level::on(Layout::Directory, name(column)), kind);
    }
    Some(Definition::shared(name_parts, Fact::Table(Arc::new(table))))
}

pub(crate) fn source(source: &SourceTable) -> Option<Definition> {
    external(vec![name(&source.schema), name(&source.table)], &source.properties, &source.file)
}

pub(super) fn manifest(
    manifest: &Json,
    file: &Arc<File>,
    engine: &'static Engine,
) -> Vec<Definition> {
    let entries =
        |key: &str| manifest[key].as_object().into_iter().flat_map(|entries| entries.values());
    let relation_name = |entry: &Json| {
        Some(
            split_name(&entry["relation_name"].as_str()?.replace(['`', '"'], ""))
                .collect::<Vec<_>>(),
        )
    };
    let models =
        entries("nodes").filter(|node| node["resource_type"] != "test").filter_map(|node| {
            let (name, config) = (relation_name(node)?, node["config"].as_object()?);
            let mut sql = Mapped::default();
            sql.generate(node["compiled_code"].as_str().unwrap_or_default(), 0..0);
            let is_readable =
                Materialization::of(config) != Materialization::View || !sql.text.is_empty();
            let script = Arc::new(Script::new(file, Some(sql), engine));
            is_readable.then(|| Definition::shared(name.clone(), relation(name, config, &script)))
        });
    models
        .chain(
            entries("sources").filter_map(|source| external(relation_name(source)?, source, file)),
        )
        .collect()
}
