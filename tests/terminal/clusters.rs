//! The first run, switching clusters, and the views of a cluster.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::tempdir;

use crate::pty::{KLANE, Pty, command};

const CONFIG: &str = ".config/klane/config.toml";

/// `klane demo --serve`, standing in for a user's cluster.
struct Served {
    process: Child,
    bootstrap: String,
}

impl Served {
    fn start() -> Self {
        let mut process =
            Command::new(KLANE).args(["demo", "--serve"]).env_clear().stdout(Stdio::piped()).spawn().unwrap();
        let mut bootstrap = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut bootstrap).unwrap();
        Self { process, bootstrap: bootstrap.trim().into() }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// An address where every connection is closed at once.
fn no_broker() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    address
}

fn configure(home: &Path, toml: &str) {
    std::fs::create_dir_all(home.join(CONFIG).parent().unwrap()).unwrap();
    std::fs::write(home.join(CONFIG), toml).unwrap();
}

#[test]
fn a_first_run_offers_the_demo_and_its_views_are_fed() {
    let home = tempdir().unwrap();
    let mut pty = Pty::start(command(home.path(), KLANE, &[]));
    pty.wait_for("Welcome");
    pty.press("\r");
    pty.wait_for("10/10 ok");
    pty.press("B");
    pty.wait_for("Unhealthy partitions");
    pty.press("\r");
    pty.wait_for("overrides");
    pty.press("A");
    pty.wait_for("User:");
    pty.press(":doctor\r");
    pty.wait_for("passed");
    pty.press("'shpmnts\t");
    pty.wait_for("topic shipments");
    pty.press(":q\r");
    assert_eq!(pty.process.exit_code(), 0);
    assert!(!home.path().join(CONFIG).exists());
}

#[test]
fn a_connection_is_saved_only_once_it_works_and_is_used_next_time() {
    let home = tempdir().unwrap();
    let cluster = Served::start();
    let mut pty = Pty::start(command(home.path(), KLANE, &[]));
    pty.wait_for("Welcome");
    pty.press(&format!("j\r{}\r", no_broker()));
    pty.wait_for("failed");
    assert!(!home.path().join(CONFIG).exists());
    pty.press(&format!("\x15{}\tshop\x1b[Z\x1b[Zy\r", cluster.bootstrap));
    pty.wait_for("saves it and opens it");
    pty.press("\r");
    pty.wait_for("shipments");
    pty.wait_for("PROD shop");

    let mut pty = Pty::start(command(home.path(), KLANE, &[]));
    pty.wait_for("shipments");
    pty.wait_for("PROD shop");
}

#[test]
fn the_doctor_explains_a_dead_cluster_and_another_is_one_key_away() {
    let home = tempdir().unwrap();
    let cluster = Served::start();
    let broken = "[clusters.broken]\nbootstrap = '127.0.0.1:1'\nclient_config = 'missing.properties'\n";
    let dead = no_broker();
    let live = &cluster.bootstrap;
    configure(
        home.path(),
        &format!("{broken}[clusters.dead]\nbootstrap = '{dead}'\n[clusters.live]\nbootstrap = '{live}'\n"),
    );
    let mut pty = Pty::start(command(home.path(), KLANE, &[]));
    for words in ["Choose a cluster", "bad settings", "✗ down", "● up 3 brokers"] {
        pty.wait_for(words);
    }
    pty.press(":ctx dead\r");
    for words in ["Not connected", "● tcp", "✗ failed"] {
        pty.wait_for(words);
    }
    pty.press(":ctx live\r");
    pty.wait_for("shipments");
    pty.press(":ctx broken\r");
    pty.wait_for("missing.properties");
    // A switch that fails leaves the open cluster as it was.
    pty.press(":read orders\r");
    pty.wait_for("live › orders");
    pty.wait_for("the newest");
}

/// The ports at the far end of a process's TCP connections.
#[cfg(target_os = "linux")]
fn peers(process: u32) -> Vec<u16> {
    let files = std::fs::read_dir(format!("/proc/{process}/fd")).unwrap();
    let open: Vec<_> = files.flatten().filter_map(|file| std::fs::read_link(file.path()).ok()).collect();
    let table = std::fs::read_to_string(format!("/proc/{process}/net/tcp")).unwrap();
    let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let own = rows.filter(|row| open.contains(&format!("socket:[{}]", row[9]).into()));
    own.filter_map(|row| u16::from_str_radix(row[2].split_once(':')?.1, 16).ok()).collect()
}

#[cfg(target_os = "linux")]
#[test]
fn switching_closes_every_connection_to_the_old_cluster() {
    let home = tempdir().unwrap();
    let cluster = Served::start();
    let script = format!("echo $$ > pid; exec '{KLANE}' -b {} -t orders", cluster.bootstrap);
    let mut pty = Pty::start(command(home.path(), "/bin/sh", &["-c", &script]));
    pty.wait_for("the newest");
    let process = std::fs::read_to_string(home.path().join("pid")).unwrap().trim().parse().unwrap();
    pty.press("f");
    pty.wait_for("following");
    let ports: Vec<u16> =
        cluster.bootstrap.split(',').map(|it| it.rsplit(':').next().unwrap().parse().unwrap()).collect();
    let is_connected = |_: &Pty| peers(process).iter().any(|port| ports.contains(port));
    assert!(is_connected(&pty));
    pty.press(":ctx demo\r");
    pty.wait_until("the old connections to close", |pty| !is_connected(pty));
    pty.wait_for("10/10 ok");
    pty.press(":ctx 127\t\r");
    pty.wait_until("the first cluster again", is_connected);
}
