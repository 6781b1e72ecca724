//! Shows a descriptor as source, for people to read and compare. Options and services are left out.

use prost_reflect::prost_types::field_descriptor_proto::Label;
use prost_reflect::prost_types::{DescriptorProto, EnumDescriptorProto, FieldDescriptorProto};

use super::compile::descriptor;

/// `None` unless `text` is a descriptor in base64.
pub fn as_source(text: &str) -> Option<String> {
    let file = descriptor(text)?;
    let mut printer = Printer { text: String::new(), is_proto3: file.syntax() == "proto3" };
    printer.line(0, &format!("syntax = \"{}\";", if printer.is_proto3 { "proto3" } else { "proto2" }));
    if let Some(package) = &file.package {
        printer.line(0, &format!("package {package};"));
    }
    file.dependency.iter().for_each(|name| printer.line(0, &format!("import \"{name}\";")));
    file.message_type.iter().for_each(|message| printer.message(message, 0));
    file.enum_type.iter().for_each(|kind| printer.enumeration(kind, 0));
    Some(printer.text)
}

struct Printer {
    text: String,
    is_proto3: bool,
}

impl Printer {
    fn line(&mut self, depth: usize, line: &str) {
        if depth == 0 && line.ends_with('{') {
            self.text.push('\n');
        }
        self.text.extend([&"  ".repeat(depth), line, "\n"]);
    }

    fn message(&mut self, message: &DescriptorProto, depth: usize) {
        self.line(depth, &format!("message {} {{", message.name()));
        let group_of = |field: &FieldDescriptorProto| field.oneof_index.filter(|_| !field.proto3_optional());
        for fields in message.field.chunk_by(|left, right| group_of(left) == group_of(right)) {
            let group = group_of(&fields[0]).and_then(|place| message.oneof_decl.get(place as usize));
            if let Some(group) = group {
                self.line(depth + 1, &format!("oneof {} {{", group.name()));
            }
            for field in fields {
                let kind = self.labelled_type(field, message, group.is_some());
                let line = format!("{kind} {} = {};", field.name(), field.number());
                self.line(depth + 1 + usize::from(group.is_some()), &line);
            }
            if group.is_some() {
                self.line(depth + 1, "}");
            }
        }
        message
            .nested_type
            .iter()
            .filter(|nested| !is_map_entry(nested))
            .for_each(|nested| self.message(nested, depth + 1));
        message.enum_type.iter().for_each(|kind| self.enumeration(kind, depth + 1));
        self.line(depth, "}");
    }

    fn labelled_type(&self, field: &FieldDescriptorProto, parent: &DescriptorProto, in_group: bool) -> String {
        let short_name = field.type_name().rsplit('.').next();
        let entry = parent.nested_type.iter().find(|nested| is_map_entry(nested) && Some(nested.name()) == short_name);
        if let Some([key, value]) = entry.map(|entry| &entry.field[..]) {
            return format!("map<{}, {}>", type_name(key), type_name(value));
        }
        let label = match field.label() {
            Label::Repeated => "repeated ",
            Label::Required => "required ",
            Label::Optional if field.proto3_optional() || !(self.is_proto3 || in_group) => "optional ",
            Label::Optional => "",
        };
        format!("{label}{}", type_name(field))
    }

    fn enumeration(&mut self, kind: &EnumDescriptorProto, depth: usize) {
        self.line(depth, &format!("enum {} {{", kind.name()));
        kind.value.iter().for_each(|value| self.line(depth + 1, &format!("{} = {};", value.name(), value.number())));
        self.line(depth, "}");
    }
}

fn is_map_entry(message: &DescriptorProto) -> bool {
    message.options.as_ref().is_some_and(|options| options.map_entry())
}

fn type_name(field: &FieldDescriptorProto) -> String {
    match &field.type_name {
        Some(name) => name.trim_start_matches('.').to_owned(),
        None => field.r#type().as_str_name().trim_start_matches("TYPE_").to_ascii_lowercase(),
    }
}
