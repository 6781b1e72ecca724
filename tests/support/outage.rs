//! Killing the lab's brokers. Only tests/outage may: its tests take turns, and no other test binary runs beside it.

use kafka_protocol::messages::{ElectLeadersRequest, FindCoordinatorRequest};
use parking_lot::{Mutex, MutexGuard};

use super::{eventually, lab, wire};

/// The cluster, to one test alone. Dropping it starts any broker that is down.
pub struct Outage {
    down: Vec<u16>,
    _turn: MutexGuard<'static, ()>,
}

impl Outage {
    pub fn begin() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        assert!(std::env::var_os("LAB_DISPOSABLE").is_some(), "this test kills brokers: run it with lab/test");
        Self { down: Vec::new(), _turn: TURN.lock() }
    }

    /// With no warning, so the cluster goes on naming it as a leader for some seconds. Broker 1 is the controller.
    pub fn kill(&mut self, broker: u16) {
        self.restart();
        self.down.push(broker);
        lab::control(&["kill", &broker.to_string()]);
    }

    pub fn restart(&mut self) {
        self.down.clone().into_iter().for_each(|broker| self.start(broker));
    }

    /// Cleanly, and beside any that are down already.
    pub fn stop(&mut self, broker: u16) {
        self.down.push(broker);
        lab::control(&["stop", &broker.to_string()]);
    }

    pub fn start(&mut self, broker: u16) {
        self.down.retain(|&down| down != broker);
        lab::control(&["start", &broker.to_string()]);
    }

    /// A new name for a group that this broker coordinates.
    pub fn group_on(&self, broker: i32) -> String {
        eventually("the broker coordinates some group", || {
            // An earlier outage leaves the broker leading nothing.
            wire::ask(&lab::bootstrap(), 2, &ElectLeadersRequest::default().with_topic_partitions(None));
            let name = lab::unique("g");
            let found = wire::ask(&lab::bootstrap(), 2, &FindCoordinatorRequest::default().with_key(wire::text(&name)));
            (found.error_code == 0 && found.node_id == broker).then_some(name)
        })
    }
}

impl Drop for Outage {
    fn drop(&mut self) {
        self.restart();
    }
}
