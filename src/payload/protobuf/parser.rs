//! Reads `.proto` text in proto2, proto3 or an edition.
//!
//! Only what shapes a record is kept. Other options, services and extensions are stepped over unread, so that none of
//! them can stop a record from decoding. The compilers for Rust know no editions, and refuse options that they cannot
//! resolve, which registries accept.

use super::declarations::{
    EnumDeclaration, Features, FieldDeclaration, FileDeclaration, Import, MessageDeclaration, Presence, Syntax,
    camel_case, capitalized,
};
use super::lexer::{TokenKind, Tokens};

/// An error starts with its line and column.
pub fn parse(source: &str) -> Result<FileDeclaration, String> {
    let tokens = &mut Tokens::new(source)?;
    let mut file = FileDeclaration::default();
    // A file holds what a message can, but for fields.
    let mut outermost = MessageDeclaration::default();
    while tokens.peek().kind != TokenKind::End {
        if tokens.take("syntax") {
            tokens.expect("=")?;
            let line = tokens.peek().line;
            file.syntax = match tokens.string()?.as_str() {
                "proto2" => Syntax::Proto2,
                "proto3" => Syntax::Proto3,
                _ => return Err(format!("{line}: the syntax is neither proto2 nor proto3")),
            };
        } else if tokens.take("edition") {
            tokens.expect("=")?;
            file.syntax = Syntax::Edition(tokens.string()?);
        } else if tokens.take("package") {
            file.package = tokens.dotted_name()?;
        } else if tokens.take("import") {
            let modifier = if tokens.peek().kind == TokenKind::Word { tokens.word()? } else { "" };
            file.imports.push(Import { name: tokens.string()?, is_public: modifier == "public" });
        } else if tokens.take("service") {
            tokens.word()?;
            if tokens.peek().text != "{" {
                return tokens.expected("`{`");
            }
            tokens.bracketed()?;
            continue;
        } else if declaration(tokens, &mut outermost)? {
            continue;
        } else {
            return tokens.expected("a message, an enum, an import or an option");
        }
        tokens.expect(";")?;
    }
    Ok(FileDeclaration { features: outermost.features, messages: outermost.messages, enums: outermost.enums, ..file })
}

/// One statement of those that both a file and a message may have. Gives `false` if the next is of another kind.
fn declaration(tokens: &mut Tokens, parent: &mut MessageDeclaration) -> Result<bool, String> {
    let has_visibility = matches!(tokens.peek().text, "export" | "local") && tokens.ahead(3).text == "{";
    if has_visibility {
        tokens.advance();
    }
    if tokens.take("message") {
        let name = tokens.word()?;
        parent.messages.push(message(tokens, name)?);
    } else if tokens.take("enum") {
        parent.enums.push(enumeration(tokens)?);
    } else if tokens.take("option") {
        // Source that was printed from a descriptor may spell a map out in this way.
        parent.is_map_entry |= tokens.peek().text == "map_entry" && tokens.ahead(2).text == "true";
        option(tokens, &mut parent.features)?;
        tokens.expect(";")?;
    } else if tokens.take("extend") {
        let name = tokens.dotted_name()?;
        // A group among its fields declares a message.
        parent.messages.append(&mut message(tokens, &name)?.messages);
    } else {
        return Ok(tokens.take(";"));
    }
    Ok(true)
}

fn message(tokens: &mut Tokens, name: &str) -> Result<MessageDeclaration, String> {
    let mut message = MessageDeclaration { name: name.into(), ..MessageDeclaration::default() };
    tokens.expect("{")?;
    while !tokens.take("}") {
        if tokens.take("reserved") || tokens.take("extensions") {
            skip_ranges(tokens)?;
        } else if tokens.take("oneof") {
            oneof(tokens, &mut message)?;
        } else if !declaration(tokens, &mut message)? {
            field(tokens, &mut message, None)?;
        }
    }
    Ok(message)
}

fn oneof(tokens: &mut Tokens, parent: &mut MessageDeclaration) -> Result<(), String> {
    let place = parent.oneofs.len();
    parent.oneofs.push(tokens.word()?.into());
    tokens.expect("{")?;
    while !tokens.take("}") {
        if tokens.take("option") {
            option(tokens, &mut Features::default())?;
        } else if !tokens.take(";") {
            field(tokens, parent, Some(place))?;
        }
    }
    Ok(())
}

fn field(tokens: &mut Tokens, parent: &mut MessageDeclaration, oneof: Option<usize>) -> Result<(), String> {
    let line = Some(tokens.peek().line);
    let mut field = FieldDeclaration { oneof, line, ..FieldDeclaration::default() };
    if tokens.take("optional") {
        field.features.presence = Some(Presence::Explicit);
    } else if tokens.take("required") {
        field.features.presence = Some(Presence::Required);
    } else {
        field.is_repeated = tokens.take("repeated");
    }
    if tokens.peek().kind != TokenKind::Word && tokens.peek().text != "." {
        return tokens.expected("a field or `}`");
    }
    field.type_name = tokens.dotted_name()?;
    let pair = if field.type_name == "map" && tokens.take("<") { map_pair(tokens, line)? } else { Vec::new() };
    field.name = tokens.word()?.into();
    tokens.expect("=")?;
    field.number = tokens.integer()?;
    field.json_name = bracketed_options(tokens, &mut field.features)?;

    if field.type_name == "group" && tokens.peek().text == "{" {
        parent.messages.push(message(tokens, &field.name)?);
        field.type_name = field.name.clone();
        field.name.make_ascii_lowercase();
        field.features.is_delimited = Some(true);
    } else {
        tokens.expect(";")?;
    }
    if !pair.is_empty() {
        field.type_name = capitalized(&camel_case(&field.name)) + "Entry";
        field.is_repeated = true;
        let name = field.type_name.clone();
        parent.messages.push(MessageDeclaration { name, is_map_entry: true, fields: pair, ..Default::default() });
    }
    parent.fields.push(field);
    Ok(())
}

/// The fields of a map's hidden message, from what follows `map<`.
fn map_pair(tokens: &mut Tokens, line: Option<usize>) -> Result<Vec<FieldDeclaration>, String> {
    let side = |(name, number, after): (&str, i64, &str)| {
        let type_name = tokens.dotted_name()?;
        tokens.expect(after)?;
        Ok(FieldDeclaration { name: name.into(), number, type_name, line, ..FieldDeclaration::default() })
    };
    [("key", 1, ","), ("value", 2, ">")].into_iter().map(side).collect()
}

fn enumeration(tokens: &mut Tokens) -> Result<EnumDeclaration, String> {
    let mut enumeration = EnumDeclaration { name: tokens.word()?.into(), ..EnumDeclaration::default() };
    tokens.expect("{")?;
    while !tokens.take("}") {
        // A value may be named like a keyword.
        let is_value = tokens.ahead(1).text == "=";
        if !is_value && tokens.take("option") {
            option(tokens, &mut enumeration.features)?;
        } else if !is_value && tokens.take("reserved") {
            skip_ranges(tokens)?;
        } else if !tokens.take(";") {
            let name = tokens.word()?;
            tokens.expect("=")?;
            enumeration.values.push((name.into(), tokens.integer()? as i32));
            bracketed_options(tokens, &mut Features::default())?;
            tokens.expect(";")?;
        }
    }
    Ok(enumeration)
}

/// What follows `reserved` or `extensions`. A missing semicolon must not swallow the next field.
fn skip_ranges(tokens: &mut Tokens) -> Result<(), String> {
    while !matches!(tokens.peek().text, ";" | "[" | "=" | "{" | "}" | "") {
        tokens.advance();
    }
    bracketed_options(tokens, &mut Features::default())?;
    tokens.expect(";")
}

/// Gives the `json_name` among them.
fn bracketed_options(tokens: &mut Tokens, features: &mut Features) -> Result<Option<String>, String> {
    let mut json_name = None;
    if tokens.take("[") {
        while !tokens.take("]") {
            json_name = option(tokens, features)?.or(json_name);
            tokens.take(",");
        }
    }
    Ok(json_name)
}

/// `NAME = VALUE`. Notes it if it is a feature, and gives its value if it is `json_name`.
fn option(tokens: &mut Tokens, features: &mut Features) -> Result<Option<String>, String> {
    let mut name = String::new();
    while tokens.peek().kind == TokenKind::Word || matches!(tokens.peek().text, "." | "(" | ")") {
        name.push_str(tokens.advance().text);
    }
    tokens.expect("=")?;
    if matches!(tokens.peek().text, "{" | "[" | "(") {
        let inside = tokens.bracketed()?;
        for member in inside.windows(3).filter(|member| name == "features" && member[1].text == ":") {
            features.set(member[0].text, member[2].text);
        }
        return Ok(None);
    }
    if tokens.peek().kind == TokenKind::Quoted {
        return Ok(Some(tokens.string()?).filter(|_| name == "json_name"));
    }
    if matches!(tokens.peek().text, "-" | "+") {
        tokens.advance();
    }
    let value = tokens.dotted_name()?;
    match name.strip_prefix("features.") {
        Some(feature) => features.set(feature, &value),
        None if name == "packed" => features.is_packed = Some(value == "true"),
        None => {}
    }
    Ok(None)
}
