//! One frame of the window: input, panels, then the map if it has changed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::Vec2;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoopProxy};
use winit::window::Window;

use super::display::Display;
use super::events::{Launch, Message};
use crate::error::{Error, Result};
use crate::geo::View;
use crate::map::{Framing, Map, Notice, Pace, REST, Resolution, Role, Viewer};
use crate::render::Frame;
use crate::source::{SourceName, SourceOptions};
use crate::ui::{Panels, Request, apply_theme};

pub struct MapWindow {
    display: Display,
    viewer: Viewer,
    panels: Panels,
    input: egui_winit::State,
    window: Arc<Window>,
    proxy: EventLoopProxy<Message>,
    source_options: SourceOptions,
    /// What the map's picture shows.
    drawn: Option<View>,
    resolution: Resolution,
    title: String,
    opened: Instant,
    /// Files come one event each; they are opened together in the next frame.
    arriving: Vec<SourceName>,
}

impl MapWindow {
    pub fn open(
        event_loop: &ActiveEventLoop,
        launch: &Launch,
        proxy: EventLoopProxy<Message>,
    ) -> Result<Self> {
        let logical = winit::dpi::LogicalSize::new(launch.size.x, launch.size.y);
        let size: winit::dpi::Size =
            launch.scale.map_or(logical.into(), |scale| logical.to_physical::<u32>(scale).into());
        let attributes = Window::default_attributes().with_title("mapsieve").with_inner_size(size);
        let window = Arc::new(
            event_loop
                .create_window(attributes)
                .map_err(|cause| Error::Io(format!("cannot open a window: {cause}")))?,
        );
        let display = Display::new(window.clone(), &launch.gpu)?;
        let context = egui::Context::default();
        apply_theme(&context);
        context.set_zoom_factor(launch.scale.map_or(1.0, |scale| scale / window.scale_factor()) as f32);
        let largest = display.gpu.device().limits().max_texture_dimension_2d as usize;
        let input = egui_winit::State::new(
            context,
            egui::ViewportId::ROOT,
            &window,
            Some(window.scale_factor() as f32),
            None,
            Some(largest),
        );
        let waker = proxy.clone();
        let mut viewer = Viewer::new(&display.gpu, move || _ = waker.send_event(Message::Wake))?;
        viewer.map.streams_files = true;
        let source_options = SourceOptions { headers: launch.sources.headers.clone(), ..Default::default() };
        Ok(Self {
            display,
            viewer,
            panels: Panels::default(),
            input,
            window,
            proxy,
            source_options,
            drawn: None,
            resolution: Resolution::default(),
            title: String::new(),
            opened: Instant::now(),
            arriving: Vec::new(),
        })
    }

    pub fn map(&mut self) -> &mut Map {
        &mut self.viewer.map
    }

    pub fn request_redraw(&self) {
        self.window.request_redraw();
    }

    pub fn handle(&mut self, event: &WindowEvent) {
        if let WindowEvent::DroppedFile(path) = event {
            self.open_source(path.into());
        }
        if self.input.on_window_event(&self.window, event).repaint {
            self.request_redraw();
        }
    }

    pub fn open_source(&mut self, name: SourceName) {
        self.arriving.push(name);
        self.request_redraw();
    }

    fn add_to_map(&mut self, name: SourceName) {
        let map = &mut self.viewer.map;
        // The world map that greets an empty window becomes the basemap of the first data.
        if let Some(index) = map
            .sources
            .iter()
            .position(|source| source.name == SourceName::World && source.role == Role::Data)
        {
            map.remove(index);
            map.open(SourceName::World, SourceOptions::default(), Role::DefaultBasemap);
        }
        map.open(name, self.source_options.clone(), Role::Data);
        map.framing = Some(Framing::default());
    }

    /// Returns how long the next frame may wait.
    pub fn redraw(&mut self) -> Result<Duration> {
        let Some(target) = self.display.acquire()? else { return Ok(Duration::MAX) };
        let start = Instant::now();
        let mut encoder = self.viewer.gpu.encoder();
        match self.viewer.renderer.collect(&mut encoder) {
            Ok(frames) => {
                for frame in frames {
                    if let Some(gpu_ms) = frame.timings.total {
                        self.resolution.measure(gpu_ms, frame.pixels);
                    }
                    self.panels.history.add_frame(frame);
                }
            }
            Err(error) => self.panels.failure = Some(Notice::incomplete(error.to_string())),
        }
        let context = self.input.egui_ctx().clone();
        let (mut area, mut restyled, mut requests) = (egui::Rect::NOTHING, false, Vec::new());
        let mut output = context.run_ui(self.input.take_egui_input(&self.window), |ui| {
            let shown = self.panels.show(ui, &mut self.viewer.map, &self.viewer.gpu, self.display.picture());
            area = shown.map_area;
            restyled |= shown.restyled;
            requests.extend(shown.requests);
        });
        self.input.handle_platform_output(&self.window, std::mem::take(&mut output.platform_output));
        for request in requests {
            self.serve(request);
        }

        for name in crate::source::group(std::mem::take(&mut self.arriving)) {
            self.add_to_map(name);
        }

        let was_loading = self.viewer.map.is_loading();
        let drew = self.draw_map(&mut encoder, area, output.pixels_per_point, restyled);
        self.display.submit(encoder, &target.texture, &context, &mut output);
        if drew {
            self.panels.history.add_cpu_time(start.elapsed().as_secs_f64() * 1e3);
        }
        self.window.pre_present_notify();
        self.viewer.gpu.queue().present(target);
        self.viewer.gpu.check()?;
        if drew && self.viewer.gpu.verifies && self.panels.failure.is_none() {
            self.viewer.verify()?;
        }

        // The panels are a frame behind the map, and several behind its counts.
        if drew || !self.viewer.renderer.is_drained() || was_loading != self.viewer.map.is_loading() {
            return Ok(Duration::ZERO);
        }
        if self.resolution.is_lowered() {
            return Ok(REST);
        }
        self.update_title();
        Ok(output
            .viewport_output
            .get(&egui::ViewportId::ROOT)
            .map_or(Duration::MAX, |viewport| viewport.repaint_delay))
    }

    /// Returns whether it drew.
    fn draw_map(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        area: egui::Rect,
        scale: f32,
        restyled: bool,
    ) -> bool {
        let size = (Vec2::new(area.width(), area.height()) * scale).round().as_uvec2();
        if size.min_element() == 0 {
            return false;
        }
        let View { size, scale, .. } =
            self.resolution.choose(self.viewer.map.view(size, scale.into()), Instant::now());
        let changed = self.viewer.map.update(size, scale, Pace::Interactive);
        let view = self.viewer.map.view(size, scale);
        let is_due = self.viewer.renderer.is_stale() && self.panels.failure.is_none();
        let moving = self.viewer.map.is_moving() && self.panels.failure.is_none();
        if !(changed || restyled || is_due || moving || self.drawn != Some(view)) {
            return false;
        }
        self.drawn = Some(view);
        let frame = Frame { seconds: self.opened.elapsed().as_secs_f64(), ..view.into() };
        self.panels.failure =
            self.viewer.encode(encoder, frame).err().map(|error| Notice::incomplete(error.to_string()));
        if let Some(picture) = self.viewer.renderer.picture() {
            self.display.set_picture(picture);
        }
        true
    }

    fn serve(&mut self, request: Request) {
        let dialog = rfd::AsyncFileDialog::new().set_parent(&self.window);
        match request {
            Request::Open(address) => self.open_source(address.as_str().into()),
            Request::ChooseFiles => self.await_choice(dialog.pick_files()),
            Request::ChooseFolder => self.await_choice(dialog.pick_folders()),
        }
    }

    fn await_choice(&self, choice: impl Future<Output = Option<Vec<rfd::FileHandle>>> + Send + 'static) {
        let proxy = self.proxy.clone();
        std::thread::spawn(move || {
            let paths = pollster::block_on(choice)
                .unwrap_or_default()
                .iter()
                .map(|file| file.path().into())
                .collect();
            _ = proxy.send_event(Message::Chosen(paths));
        });
    }

    /// Only at rest, since it is a round trip to the window system.
    fn update_title(&mut self) {
        let map = &self.viewer.map;
        let names: Vec<_> = map.data().map(|source| crate::text::printable(&source.name.title())).collect();
        let state = if map.is_loading() {
            "loading".into()
        } else {
            format!(
                "{} in view",
                crate::text::grouped(self.panels.history.total(map, |tally| tally.survivors))
            )
        };
        let title = format!("{} ({state}) - mapsieve", names.join(", "));
        if title != self.title {
            self.window.set_title(&title);
            self.title = title;
        }
    }
}
