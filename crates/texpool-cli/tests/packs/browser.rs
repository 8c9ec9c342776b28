//! Drives Chromium through ChromeDriver, both from the `PATH`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use texpool_testkit::Folder;

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Browser {
    driver: Child,
    url: String,
    _profile: Folder,
}

impl Browser {
    pub fn start() -> Self {
        let driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn();
        let mut driver = driver.expect("chromedriver, which scripts/test installs");
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map_while(Result::ok);
        let port = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")));
        let profile = Folder::new();
        let mut arguments = vec![format!("--user-data-dir={}", profile.path().display())];
        arguments.extend(
            "--headless --window-size=1300,1000 --disable-gpu --disable-quic --no-first-run --disable-sync \
             --disable-background-networking --disable-component-update"
                .split(' ')
                .map(String::from),
        );
        // It does not start as root otherwise.
        arguments.extend(rustix::process::geteuid().is_root().then(|| "--no-sandbox".into()));
        let url = format!("http://127.0.0.1:{}/session", port.expect("the driver's port"));
        let mut browser = Self { driver, url, _profile: profile };
        let wishes =
            json!({ "goog:chromeOptions": { "args": arguments }, "goog:loggingPrefs": { "browser": "ALL" } });
        let started = browser.post("", json!({ "capabilities": { "alwaysMatch": wishes } }));
        browser.url += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let request = minreq::post(format!("{}{path}", self.url)).with_body(body.to_string());
        let response = request.with_timeout(PATIENCE.as_secs()).send().unwrap();
        let mut answer: Value = serde_json::from_slice(response.as_bytes()).unwrap();
        assert_eq!(response.status_code, 200, "{path} {body}: {answer}");
        answer["value"].take()
    }

    pub fn open(&self, page: &Path) {
        self.post("/url", json!({ "url": format!("file://{}", page.display()) }));
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// The text of each element that matches.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let texts =
            self.evaluate(&format!("[...document.querySelectorAll({selector:?})].map((e) => e.textContent)"));
        serde_json::from_value(texts).unwrap()
    }

    pub fn wait_for(&self, selector: &str, text: &str) {
        let started = Instant::now();
        while self.texts(selector) != [text] {
            assert!(started.elapsed() < PATIENCE, "{selector} is {:?}", self.texts(selector));
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    fn act_on(&self, selector: &str, action: &str, body: Value) {
        let found = self.post("/element", json!({ "using": "css selector", "value": selector }));
        let id = found.as_object().and_then(|found| found.values().next()?.as_str()).unwrap();
        self.post(&format!("/element/{id}/{action}"), body);
    }

    /// In its middle.
    pub fn click(&self, selector: &str) {
        self.act_on(selector, "click", json!({}));
    }

    pub fn type_into(&self, selector: &str, text: &str) {
        self.act_on(selector, "value", json!({ "text": text }));
    }

    /// What scripts and refused requests have logged.
    pub fn errors(&self) -> Vec<Value> {
        let log: Vec<Value> =
            serde_json::from_value(self.post("/se/log", json!({ "type": "browser" }))).unwrap();
        log.into_iter().filter(|entry| entry["level"] == "SEVERE").collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = minreq::delete(&self.url).with_timeout(PATIENCE.as_secs()).send();
        _ = self.driver.kill();
        _ = self.driver.wait();
    }
}
