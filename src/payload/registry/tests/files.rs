use tempfile::TempDir;

use super::*;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
    }
    folder
}

/// `@` in the choice stands for the folder.
fn read(folder: &TempDir, choice: &str, bytes: &[u8]) -> String {
    let store = configured(&format!("schemas = [{:?}]", folder.path()), CliOverrides::default(), UNFORGETTING).unwrap();
    let value = choice.replace('@', &folder.path().display().to_string()).parse().unwrap();
    shown(
        &Decoder::for_topic("t", Formats { value, ..Formats::default() }, Arc::new(BlockingSchemas(store)), None),
        &record(bytes),
    )
}

#[test]
fn an_avro_file_finds_its_types_beside_it() {
    let outer = "\u{feff}{\"type\":\"record\",\"name\":\"n.A\",\r\n\"fields\":[{\"name\":\"b\",\"type\":\"B\"}]}";
    let folder = folder(&[
        ("A.AVSC", outer),
        ("b.avsc", r#"{"type":"enum","name":"n.B","symbols":["X"]}"#),
        ("bad.avsc", "{\n,"),
    ]);
    for choice in ["file:@/A.AVSC", "type:n.A", "type:A"] {
        assert_eq!(read(&folder, choice, &[0]), r#"{"b":"X"}"#);
    }
    assert!(read(&folder, "file:@/bad.avsc", &[0]).contains("line 2"));
    assert!(read(&folder, "file:@/gone.avsc", &[0]).contains("no such file"));
}

#[test]
fn a_proto_file_finds_its_imports_and_a_message_is_never_guessed() {
    let order =
        "syntax = 'proto3'; package shop; import 'shop/common.proto'; message Order { Id id = 1; } message Other {}";
    let common = "syntax = 'proto3'; package shop; message Id { int32 n = 1; }";
    let folder = folder(&[("shop/v1/order.proto", order), ("shop/common.proto", common)]);
    for choice in ["file:@/shop/v1/order.proto#Order", "type:shop.Order"] {
        assert_eq!(read(&folder, choice, b"\x0A\x02\x08\x01"), r#"{"id":{"n":1}}"#);
    }
    assert!(read(&folder, "file:@/shop/v1/order.proto", b"").contains("shop.Order, shop.Other"));
    assert!(read(&folder, "type:shop.Ordre", b"").contains("Did you mean shop.Order?"));
    assert_eq!(local::type_names(&[folder.path().into()]), ["shop.Id", "shop.Order", "shop.Other"]);
}

#[test]
fn comments_are_allowed_in_avro_and_an_empty_proto_file_is_refused() {
    let commented = "/* A \"licence\n */ {\"type\": \"enum\", \"name\": \"E\", // why\n \"symbols\": [\"a//b\"]}";
    let folder = folder(&[("e.avsc", commented), ("empty.proto", "")]);
    assert_eq!(read(&folder, "file:@/e.avsc", &[0]), r#""a//b""#);
    assert!(local::file(&folder.path().join("empty.proto"), &[]).unwrap_err().cause.contains("defines no message"));
}

#[test]
fn types_resolve_across_all_of_the_cluster_s_files() {
    let outer = "syntax = 'proto3'; import 'google/protobuf/any.proto'; import 'money/amount.proto';
        message Outer { Amount amount = 1; google.protobuf.Any detail = 2; }";
    let folder = folder(&[
        ("a/outer.proto", outer),
        ("b/aged/amount.proto", "syntax = 'proto3'; message Amount { int32 dollars = 1; }"),
        ("b/money/amount.proto", "syntax = 'proto3'; message Amount { int32 cents = 1; }"),
        ("c/broken.proto", "message {"),
        ("c/detail.proto", "syntax = 'proto3'; package d; message Detail { bool is_late = 1; }"),
        ("a/r.avsc", r#"{"type":"record","name":"R","fields":[{"name":"e","type":"E"}]}"#),
        ("c/e.avsc", r#"{"type":"enum","name":"E","symbols":["X"]}"#),
    ]);
    let bytes = b"\x0A\x02\x08\x05\x12\x10\x0A\x0Ax/d.Detail\x12\x02\x08\x01";
    let detail = r#""detail":{"@type":"x/d.Detail","value":{"is_late":true}}"#;
    for choice in ["file:@/a/outer.proto", "type:Outer"] {
        assert_eq!(read(&folder, choice, bytes), format!(r#"{{"amount":{{"cents":5}},{detail}}}"#));
    }
    assert_eq!(read(&folder, "file:@/a/r.avsc", &[0]), r#"{"e":"X"}"#);

    let registered =
        "syntax = 'proto3'; import 'google/protobuf/any.proto'; message M { google.protobuf.Any detail = 2; }";
    let stub = Stub::start(move |_| (200, json!({"schema": registered, "schemaType": "PROTOBUF"}).to_string()));
    let settings = format!("registry = '{}'\nschemas = [{:?}]", stub.url, folder.path());
    let store = configured(&settings, CliOverrides::default(), UNFORGETTING).unwrap();
    assert!(store.local_types_digest().is_some());
    let value = framed(1, &[&[0], &bytes[4..]].concat());
    assert_eq!(shown(&decoder("t", BlockingSchemas(store)), &record(value)), format!("{{{detail}}}"));
}

#[test]
fn a_single_object_finds_its_version_among_the_local_schemas() {
    let event = crate::payload::tests::debezium::Event::named("update");
    let older = event.text("avro_schema").replace("\"qty\"", "\"count\"");
    let folder = folder(&[("v1.avsc", &older), ("v2.avsc", event.text("avro_schema"))]);
    let bytes = crate::payload::tests::debezium::Event::named("encodings").bytes("single_object");
    assert!(read(&folder, "auto", &bytes).starts_with(r#"{"before":{"id":1,"qty":4,"#));
    assert!(read(&folder, "file:@/v1.avsc", &bytes).contains("Choose the version that it was written with"));
}
