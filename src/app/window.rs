//! One frame of the window: input, panels, then the map if it has changed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::Vec2;
use mapsieve_compute::gpu::GpuOptions;
use mapsieve_core::trace::span;
use mapsieve_core::{Error, Result};
use mapsieve_engine::{LabelFade, Map, Notice, REST, Resolution, UploadMode, Viewer};
use mapsieve_export::project::Project;
use mapsieve_geo::View;
use mapsieve_io::SourceName;
use mapsieve_render::draw::Frame;
use mapsieve_ui::{Dialog, Files, Panels};
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoopProxy};
use winit::window::Window;

use super::display::Display;
use super::events::{Launch, Message};
use super::stage::Stage;

pub struct MapWindow {
    display: Display,
    viewer: Viewer,
    panels: Panels,
    input: egui_winit::State,
    window: Arc<Window>,
    proxy: EventLoopProxy<Message>,
    /// What the map's picture shows.
    drawn: Option<View>,
    resolution: Resolution,
    /// While it presents.
    stage: Option<Stage>,
    title: String,
    opened: Instant,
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
                .map_err(|cause| Error::io(cause).about("cannot open a window"))?,
        );
        Self::on(window, launch, &launch.gpu, proxy)
    }

    /// The same map on a new device, if that can cure what went wrong.
    pub fn rebuilt(self, launch: &Launch, failure: &Error) -> Result<Self> {
        let Self { display, viewer, panels, window, proxy, stage, .. } = self;
        let mut options = launch.gpu.clone();
        options.budget = Some(viewer.gpu.replacement_budget().ok_or_else(|| failure.clone())?);
        // A window has one surface at a time.
        drop(display);
        let mut new = Self::on(window, launch, &options, proxy)?;
        Project::carry_over(&viewer.map, new.map());
        (new.panels, new.stage) = (panels.revived(), stage);
        new.request_redraw();
        Ok(new)
    }

    fn on(
        window: Arc<Window>,
        launch: &Launch,
        gpu: &GpuOptions,
        proxy: EventLoopProxy<Message>,
    ) -> Result<Self> {
        let display = Display::new(window.clone(), gpu)?;
        let context = egui::Context::default();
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
        (viewer.map.streams_files, viewer.map.fading) = (true, LabelFade::TimeLimited);
        let mut panels = Panels::default();
        panels.files().headers.clone_from(&launch.sources.headers);
        if launch.presents {
            panels.start_presenting();
        }
        Ok(Self {
            stage: None,
            display,
            viewer,
            panels,
            input,
            window,
            proxy,
            drawn: None,
            resolution: Resolution::default(),
            title: String::new(),
            opened: Instant::now(),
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
        self.panels.files().arriving.push(name);
        self.request_redraw();
    }

    pub fn files(&mut self) -> &mut Files {
        self.panels.files()
    }

    /// Returns how long the next frame may wait.
    pub fn redraw(&mut self) -> Result<Duration> {
        let Some(target) = self.display.acquire()? else { return Ok(Duration::MAX) };
        let (start, _span) = (Instant::now(), span("frame"));
        let mut encoder = self.viewer.gpu.encoder();
        match self.viewer.collect(&mut encoder) {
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
        let (mut area, mut restyled) = (egui::Rect::NOTHING, false);
        let mut output = context.run_ui(self.input.take_egui_input(&self.window), |ui| {
            let _span = span("panels");
            let shown = self.panels.show(ui, &mut self.viewer.map, &self.viewer.gpu, self.display.picture());
            area = shown.map_area;
            restyled |= shown.restyled;
        });
        self.input.handle_platform_output(&self.window, std::mem::take(&mut output.platform_output));
        if let Some(dialog) = self.panels.files().dialog.take() {
            self.show_dialog(dialog);
        }

        if self.panels.is_presenting() != self.stage.is_some() {
            self.stage = self.panels.is_presenting().then(|| Stage::new(&self.window));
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
        if drew && self.viewer.map.debug.verifies && self.panels.failure.is_none() {
            self.panels.history.add_check(self.viewer.verify());
        }

        if self.panels.take_snapshot(&mut self.viewer, &context) {
            self.drawn = None;
            return Ok(Duration::ZERO);
        }
        // The panels are a frame behind the map, and several behind its counts.
        if drew || !self.viewer.renderer.is_drained() || was_loading != self.viewer.map.is_loading() {
            return Ok(Duration::ZERO);
        }
        if self.resolution.is_lowered() {
            return Ok(REST);
        }
        self.update_title();
        let delay = output
            .viewport_output
            .get(&egui::ViewportId::ROOT)
            .map_or(Duration::MAX, |viewport| viewport.repaint_delay);
        Ok(self
            .viewer
            .map
            .next_try()
            .map_or(delay, |moment| delay.min(moment.saturating_duration_since(Instant::now()))))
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
        let changed = self.viewer.map.update(size, scale, UploadMode::Interactive);
        let view = self.viewer.map.view(size, scale);
        let is_due = self.viewer.renderer.is_stale() && self.panels.failure.is_none();
        let moving = (self.viewer.map.is_moving() || self.viewer.map.labels().is_fading())
            && self.panels.failure.is_none();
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

    fn show_dialog(&self, wanted: Dialog) {
        let dialog = rfd::AsyncFileDialog::new().set_parent(&self.window);
        let chosen = |files: Option<Vec<rfd::FileHandle>>| {
            Message::Chosen(files.iter().flatten().map(|file| file.path().into()).collect())
        };
        match wanted {
            Dialog::OpenFiles => self.await_answer(dialog.pick_files(), chosen),
            Dialog::OpenFolder => self.await_answer(dialog.pick_folders(), chosen),
            Dialog::OpenStyle => self
                .await_answer(dialog.add_filter("MapLibre style", &["json"]).pick_file(), |file| {
                    file.map_or(Message::Wake, |file| Message::ChosenStyle(file.path().into()))
                }),
            Dialog::Save(path) => {
                let dialog = dialog.set_directory(path.parent().unwrap_or(&path));
                let answer =
                    dialog.set_file_name(path.file_name().unwrap_or_default().to_string_lossy()).save_file();
                self.await_answer(answer, |file| {
                    file.map_or(Message::Wake, |file| Message::SaveTo(file.path().into()))
                });
            }
        }
    }

    fn await_answer<T: 'static>(
        &self,
        answer: impl Future<Output = T> + Send + 'static,
        message: fn(T) -> Message,
    ) {
        let proxy = self.proxy.clone();
        std::thread::spawn(move || _ = proxy.send_event(message(pollster::block_on(answer))));
    }

    /// Only at rest, since it is a round trip to the window system.
    fn update_title(&mut self) {
        let map = &self.viewer.map;
        let names: Vec<_> =
            map.data().map(|source| mapsieve_core::text::printable(&source.name.title())).collect();
        let state = if map.is_loading() {
            "loading".into()
        } else {
            format!(
                "{} in view",
                mapsieve_core::text::grouped(
                    self.panels.history.total(map, |layer_counts| layer_counts.survivors)
                )
            )
        };
        let title = format!("{} ({state}) - mapsieve", names.join(", "));
        if title != self.title {
            self.window.set_title(&title);
            self.title = title;
        }
    }
}
