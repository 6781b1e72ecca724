//! A list of subjects that the registry cuts short.

use super::*;

const LIMIT: usize = 100;

fn listed(url: &str) -> (Vec<String>, Option<Problem>) {
    store(url, FORGETFUL).registry().unwrap().list_subjects().unwrap()
}

#[test]
fn a_list_that_ends_on_a_round_number_is_paged_or_marked() {
    let names = |from: usize| Vec::from_iter((from..250).take(LIMIT).map(|number| format!("s{number:03}")));
    let paging = Stub::start(move |request| {
        let offset = request.path.split(['=', '&']).nth(1).map_or(0, |offset| offset.parse().unwrap());
        (200, json!(names(offset)).to_string())
    });
    let (all, cut) = listed(&paging.url);
    assert_eq!((all.len(), cut), (250, None));

    let unlimited = Stub::start(move |_| (200, json!(names(0)).to_string()));
    assert_eq!(listed(&unlimited.url), (names(0), None));

    let guarded = Stub::start(move |it| {
        if it.path.ends_with("/subjects") { (200, json!(names(0)).to_string()) } else { (403, "{}".into()) }
    });
    let (some, cut) = listed(&format!("{}/apis/ccompat/v7", guarded.url));
    assert!(some == names(0) && cut.unwrap().cause.contains("may have cut its list at 100"));
}

/// The lab's Apicurio is older than the limit, so a relay applies one, as later versions do.
#[test]
#[ignore = "needs Kafka: run lab/test"]
fn what_apicurio_cuts_off_comes_from_its_own_api() {
    let url = std::env::var("KLANE_TEST_REGISTRY").expect("KLANE_TEST_REGISTRY is not set");
    let (host, path) = url.split_at(url.find("/apis/").unwrap());
    let host = host.to_owned();
    let stem = format!("cut-{:08x}", fastrand::u32(..));
    let names = Vec::from_iter((0..=LIMIT).map(|number| format!("{stem}-{number}")));
    for name in &names {
        let request = ureq::post(format!("{url}/subjects/{name}/versions")).content_type("application/json");
        request.send(json!({"schema": r#"{"type":"record","name":"Cut","fields":[]}"#}).to_string()).unwrap();
    }
    let relay = Stub::start(move |request| {
        let body = ureq::get(format!("{host}{}", request.path)).call().unwrap().into_body().read_to_string().unwrap();
        (200, serde_json::from_str(&body).map_or(body, |all: Vec<String>| json!(all[..LIMIT]).to_string()))
    });
    let (all, cut) = listed(&format!("{}{path}", relay.url));
    names.iter().for_each(|name| drop(ureq::delete(format!("{url}/subjects/{name}")).call()));
    assert!(cut.is_none() && names.iter().all(|name| all.contains(name)), "{cut:?}: {all:?}");
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn an_older_index_is_doubted_only_where_apicurios_two_kinds_of_id_differ() {
    let url = std::env::var("KLANE_TEST_REGISTRY").expect("KLANE_TEST_REGISTRY is not set");
    let stem = format!("ids-{:08x}", fastrand::u32(..));
    // The second has the first's content id, which is lower than its own global id.
    for topic in ["first", "second"] {
        let request = ureq::post(format!("{url}/subjects/{stem}-{topic}-value/versions"));
        let schema = json!({"type": "fixed", "name": stem.replace('-', "_"), "size": 1}).to_string();
        request.content_type("application/json").send(json!({"schema": schema}).to_string()).unwrap();
    }
    let store = store(&url, FORGETFUL);
    let apicurio = store.registry().unwrap().apicurio.as_ref().unwrap();
    assert_eq!(apicurio.may_mean_global_ids(&format!("{stem}-second-value")), Ok(true));
    assert_eq!(apicurio.may_mean_global_ids(&format!("{stem}-second")), Ok(false));
}
