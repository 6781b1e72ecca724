//! Searches a topic through the library: `cargo run --example search -- HOST:PORT TOPIC QUERY`.

use klane::{Engine, Options};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Ok([brokers, topic, query]) = <[String; 3]>::try_from(Vec::from_iter(std::env::args().skip(1))) else {
        return Err("usage: search HOST:PORT TOPIC QUERY".into());
    };
    let engine = Engine::connect(Options::default().bootstrap(brokers)).await?;
    let mut search = engine.search(&[&topic], &query)?;
    while let Some(record) = search.next().await? {
        println!("{}", record.to_json());
    }
    for gap in search.gaps().unwrap_or_default() {
        eprintln!("not seen: {gap}");
    }
    Ok(())
}
