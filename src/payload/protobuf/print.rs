//! Shows a descriptor as source, for people to read and compare. Services and all options but features are left out.

use super::compile::descriptor_in;
use super::declarations::{EnumDeclaration, Features, FieldDeclaration, MessageDeclaration, Presence, Syntax};
use super::descriptor;

/// `None` unless `text` is a descriptor in base64.
pub fn as_source(text: &str) -> Option<String> {
    let file = descriptor::read(&descriptor_in(text)?).ok()?;
    let mut printer = Printer { text: String::new(), syntax: file.syntax.clone() };
    match &file.syntax {
        Syntax::Proto2 => printer.line(0, "syntax = \"proto2\";"),
        Syntax::Proto3 => printer.line(0, "syntax = \"proto3\";"),
        Syntax::Edition(edition) => printer.line(0, &format!("edition = \"{edition}\";")),
    }
    if !file.package.is_empty() {
        printer.line(0, &format!("package {};", file.package));
    }
    for import in &file.imports {
        printer.line(0, &format!("import {}\"{}\";", if import.is_public { "public " } else { "" }, import.name));
    }
    printer.options(file.features, 0);
    file.messages.iter().for_each(|message| printer.message(message, 0));
    file.enums.iter().for_each(|kind| printer.enumeration(kind, 0));
    Some(printer.text)
}

struct Printer {
    text: String,
    syntax: Syntax,
}

impl Printer {
    fn line(&mut self, depth: usize, line: &str) {
        if depth == 0 && line.ends_with('{') {
            self.text.push('\n');
        }
        self.text.extend([&"  ".repeat(depth), line, "\n"]);
    }

    fn options(&mut self, features: Features, depth: usize) {
        features.as_options().iter().for_each(|option| self.line(depth, &format!("option {option};")));
    }

    fn message(&mut self, message: &MessageDeclaration, depth: usize) {
        self.line(depth, &format!("message {} {{", message.name));
        self.options(message.features, depth + 1);
        for fields in message.fields.chunk_by(|left, right| left.oneof == right.oneof) {
            let oneof = fields[0].oneof.and_then(|place| message.oneofs.get(place));
            if let Some(oneof) = oneof {
                self.line(depth + 1, &format!("oneof {oneof} {{"));
            }
            for field in fields {
                self.line(depth + 1 + usize::from(oneof.is_some()), &self.field(field, message));
            }
            if oneof.is_some() {
                self.line(depth + 1, "}");
            }
        }
        message
            .messages
            .iter()
            .filter(|nested| !nested.is_map_entry)
            .for_each(|nested| self.message(nested, depth + 1));
        message.enums.iter().for_each(|kind| self.enumeration(kind, depth + 1));
        self.line(depth, "}");
    }

    fn field(&self, field: &FieldDeclaration, parent: &MessageDeclaration) -> String {
        let is_edition = matches!(self.syntax, Syntax::Edition(_));
        let label = match field.features.presence {
            _ if field.is_repeated => "repeated ",
            _ if is_edition || field.oneof.is_some() => "",
            Some(Presence::Required) => "required ",
            None if self.syntax == Syntax::Proto3 => "",
            _ => "optional ",
        };
        let short_name = field.type_name.rsplit('.').next();
        let entry = parent.messages.iter().find(|nested| nested.is_map_entry && Some(&*nested.name) == short_name);
        let kind = match entry.map(|entry| &entry.fields[..]) {
            Some([key, value]) => format!("map<{}, {}>", type_name(key), type_name(value)),
            _ => format!("{label}{}", type_name(field)),
        };
        let options = field.features.as_options();
        let options = if is_edition && !options.is_empty() { format!(" [{}]", options.join(", ")) } else { "".into() };
        format!("{kind} {} = {}{options};", field.name, field.number)
    }

    fn enumeration(&mut self, kind: &EnumDeclaration, depth: usize) {
        self.line(depth, &format!("enum {} {{", kind.name));
        self.options(kind.features, depth + 1);
        kind.values.iter().for_each(|(name, number)| self.line(depth + 1, &format!("{name} = {number};")));
        self.line(depth, "}");
    }
}

fn type_name(field: &FieldDeclaration) -> &str {
    field.type_name.trim_start_matches('.')
}
