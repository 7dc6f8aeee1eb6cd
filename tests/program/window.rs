//! The real window, under Xvfb and driven by xdotool.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::support::{Outcome, mapsieve};

struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

struct Desktop {
    program: Killed,
    _server: Killed,
    display: String,
    /// Where Xvfb keeps its screen.
    folder: tempfile::TempDir,
}

#[derive(PartialEq)]
struct Observation {
    survivors: u64,
    /// A strip of the screen that crosses the map and no panel.
    strip: Vec<u8>,
}

impl Observation {
    fn is_light(&self) -> bool {
        let greens = self.strip.iter().skip(1).step_by(4);
        greens.filter(|&&green| green > 128).count() > self.strip.len() / 8
    }
}

impl Desktop {
    fn start(arguments: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut server = Command::new("Xvfb");
        server.args("-displayfd 1 -nolisten tcp -screen 0 1200x700x24 -fbdir".split(' ')).arg(folder.path());
        let mut server =
            Killed(server.stdout(Stdio::piped()).spawn().expect("Xvfb is needed; './run test' installs it"));
        let display =
            format!(":{}", BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap());
        let program = mapsieve()
            .args(arguments.split(' '))
            .env("DISPLAY", &display)
            .env_remove("WAYLAND_DISPLAY")
            .spawn();
        Self { program: Killed(program.unwrap()), _server: server, display, folder }
    }

    fn xdotool(&self, script: &str) -> String {
        Outcome::of(Command::new("xdotool").env("DISPLAY", &self.display).args(script.split(' '))).stdout
    }

    fn observe(&self) -> Option<Observation> {
        let title = self.xdotool("search --name mapsieve getwindowname");
        let survivors = title.rsplit_once('(')?.1.split_once(" in view")?.0.replace(',', "").parse().ok()?;
        let screen = std::fs::read(self.folder.path().join("Xvfb_screen0")).unwrap();
        let rows = screen[screen.len() - 1200 * 700 * 4..].chunks(1200 * 4);
        Some(Observation {
            survivors,
            strip: rows.skip(100).take(250).flat_map(|row| &row[300 * 4..550 * 4]).copied().collect(),
        })
    }

    /// Clock ticks that the program has run for.
    fn busy_ticks(&self) -> u64 {
        let stat =
            std::fs::read_to_string(PathBuf::from(format!("/proc/{}/stat", self.program.0.id()))).unwrap();
        stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    }

    /// Waits until the program is idle, and both count and picture differ from `before`.
    fn settles_after(&self, script: &str, before: Option<&Observation>) -> Observation {
        self.xdotool(script);
        let deadline = Instant::now() + Duration::from_mins(2);
        loop {
            let ticks = self.busy_ticks();
            sleep(Duration::from_millis(700));
            let differs = |now: &Observation| {
                before.is_none_or(|before| now.survivors != before.survivors && now.strip != before.strip)
            };
            if let Some(now) = self.observe().filter(|now| differs(now) && self.busy_ticks() == ticks) {
                return now;
            }
            assert!(Instant::now() < deadline, "the window did not change and come to rest after '{script}'");
        }
    }
}

#[test]
fn dragging_zooming_and_resizing_change_the_picture_and_the_count() {
    let desktop = Desktop::start("--size 900x480 --center 10,48 --zoom 3");
    let opened = desktop.settles_after("search --sync --name mapsieve windowfocus", None);
    assert!(opened.survivors > 100);
    let drag = "mousemove 500 300 sleep 0.3 mousedown 1 sleep 0.3 mousemove 450 280 sleep 0.3 mousemove 400 260 sleep 1 mouseup 1";
    let dragged = desktop.settles_after(drag, Some(&opened));
    let tilt = "mousedown 3 sleep 0.3 mousemove 430 220 sleep 0.3 mousemove 460 170 sleep 0.5 mouseup 3";
    let tilted = desktop.settles_after(tilt, Some(&dragged));
    let zoomed = desktop.settles_after("click --repeat 3 4", Some(&tilted));
    let shrunk = desktop.settles_after(
        "search --name mapsieve windowsize 1 1 sleep 0.5 windowsize %1 1190 690",
        Some(&zoomed),
    );
    assert!(shrunk.survivors > zoomed.survivors);
    let fitted = desktop.settles_after("key f", Some(&shrunk));
    assert!(fitted.survivors > 100);
}

#[test]
fn the_view_and_undo_outlast_a_lost_device_and_being_minimised() {
    let desktop = Desktop::start("demo:points:20k --where value>20 --size 900x480 --center 10,48 --zoom 3");
    let opened = desktop.settles_after("search --sync --name mapsieve windowfocus", None);
    let moved = desktop.settles_after("key Left", Some(&opened));
    // If the window were frozen, the strip would stay but no key would move it.
    for script in [
        "key ctrl+shift+g sleep 2",
        "search --name mapsieve windowunmap --sync %1 windowmap --sync %1 windowfocus %1",
    ] {
        assert_eq!(desktop.settles_after(script, None).survivors, moved.survivors, "after '{script}'");
        let back = desktop.settles_after("key Right", Some(&moved));
        assert_eq!(back.survivors, opened.survivors);
        desktop.settles_after("key Left", Some(&back));
    }
    // A change of theme outlasts the device, and so does the step that undoes it.
    let scripts = ["key d sleep 1", "key ctrl+shift+g sleep 2", "key ctrl+z sleep 1"];
    assert_eq!(scripts.map(|script| desktop.settles_after(script, None).is_light()), [true, true, false]);
}

#[test]
fn resizing_during_a_load_that_sorts_on_the_device_ends_in_every_point() {
    let folder = tempfile::tempdir().unwrap();
    let (mut random, mut text) = (fastrand::Rng::with_seed(1), String::from("lon,lat\n"));
    text.extend(
        (0..300_000).map(|_| format!("{:.4},{:.4}\n", 5.0 + random.f64() * 10.0, 45.0 + random.f64() * 5.0)),
    );
    std::fs::write(folder.path().join("a.csv"), text).unwrap();
    let arguments = "--verify --basemap none --size 900x480 --center 10,48 --zoom 3";
    let mut desktop = Desktop::start(&format!("{} {arguments}", folder.path().join("a.csv").display()));
    desktop.xdotool("search --sync --name mapsieve windowfocus");
    for step in 0..60 {
        desktop.xdotool(&format!("search --name mapsieve windowsize {} 500 sleep 0.05", 900 + step % 9 * 30));
    }
    assert!(desktop.program.0.try_wait().unwrap().is_none(), "the program has ended");
    assert_eq!(desktop.settles_after("sleep 0", None).survivors, 300_000);
}

#[test]
fn without_a_display_it_points_to_render() {
    Outcome::of(mapsieve().env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY"))
        .failed(1, &["no display", "mapsieve render"]);
}
