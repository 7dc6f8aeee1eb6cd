//! One frame of the window: input, panels, then the map if it has changed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use egui_winit::accesskit_winit;
use glam::{UVec2, Vec2};
use mapsieve_compute::gpu::{Gpu, GpuOptions};
use mapsieve_core::text::{grouped, printable};
use mapsieve_core::trace::{FrameKind, span};
use mapsieve_core::{Error, Result};
use mapsieve_engine::{LabelFade, Notice, REST, Resolution, UploadMode, Viewer};
use mapsieve_geo::View;
use mapsieve_io::{SourceName, SourceOptions};
use mapsieve_render::draw::Frame;
use mapsieve_ui::Panels;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoopProxy};
use winit::window::Window;

use super::display::Display;
use super::messages::{Message, show_dialog};
use super::stage::Stage;

/// How the window is opened.
pub struct Launch {
    pub gpu: GpuOptions,
    /// The options for sources that are opened in the window.
    pub sources: SourceOptions,
    pub size: UVec2,
    pub scale: Option<f64>,
    pub presents: bool,
    /// Whether it starts with the start page.
    pub greets: bool,
    /// Whether it ends with the process that has opened it, and so keeps no copy against a crash.
    pub has_parent: bool,
}

pub struct MapWindow {
    display: Display,
    pub viewer: Viewer,
    pub panels: Panels,
    input: egui_winit::State,
    window: Arc<Window>,
    proxy: EventLoopProxy<Message>,

    resolution: Resolution,
    /// Held during a presentation.
    stage: Option<Stage>,
    title: String,
    opened: Instant,
    /// The size and the scale of the last map.
    map: (UVec2, f64),
}

/// A new egui context, and the state that feeds it the window's input.
fn egui_state(window: &Window, gpu: &Gpu, scale: Option<f64>) -> egui_winit::State {
    let (context, native_scale) = (egui::Context::default(), window.scale_factor());
    context.set_zoom_factor(scale.map_or(1.0, |scale| scale / native_scale) as f32);
    let largest = gpu.device().limits().max_texture_dimension_2d as usize;
    egui_winit::State::new(
        context,
        egui::ViewportId::ROOT,
        window,
        Some(native_scale as f32),
        None,
        Some(largest),
    )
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
        let attributes =
            Window::default_attributes().with_title("mapsieve").with_inner_size(size).with_visible(false);
        let icon = winit::window::Icon::from_rgba(
            mapsieve_assets::ICON.into(),
            mapsieve_assets::ICON_SIDE,
            mapsieve_assets::ICON_SIDE,
        );
        let attributes = attributes.with_window_icon(icon.ok());
        // That is the name of the desktop entry. It also serves as the class under X11.
        #[cfg(target_os = "linux")]
        let attributes = winit::platform::wayland::WindowAttributesExtWayland::with_name(
            attributes, "mapsieve", "mapsieve",
        );
        let window = Arc::new(
            event_loop
                .create_window(attributes)
                .map_err(|cause| Error::io(cause).about("cannot open a window"))?,
        );
        let display = Display::new(window.clone(), &launch.gpu)?;
        let waker = proxy.clone();
        let mut viewer = Viewer::new(&display.gpu, move || _ = waker.send_event(Message::Wake))?;
        viewer.engine.follow_files();
        viewer.engine.label_fade = LabelFade::TimeLimited;
        let mut panels = Panels::default();
        panels.files.headers.clone_from(&launch.sources.headers);
        if launch.presents {
            panels.start_presenting();
        } else if let Some(folder) = mapsieve_io::disk_cache::root().filter(|_| !launch.has_parent) {
            panels.remember_in(folder);
        }
        if launch.greets {
            panels.greet(&viewer);
        }
        // Screen readers can only be served if they know of the window before it shows.
        let mut input = egui_state(&window, &display.gpu, launch.scale);
        input.init_accesskit(event_loop, &window, proxy.clone());
        window.set_visible(true);
        Ok(Self {
            input,
            stage: None,
            display,
            viewer,
            panels,
            window,
            proxy,
            resolution: Resolution::default(),
            title: String::new(),
            opened: Instant::now(),
            map: (launch.size, 1.0),
        })
    }

    /// Moves the viewer and the panels to a new device, if that can cure the failure.
    pub fn with_new_device(mut self, launch: &Launch, failure: &Error) -> Result<Self> {
        let mut options = launch.gpu.clone();
        options.budget = Some(self.viewer.gpu.replacement_budget().ok_or_else(|| failure.clone())?);
        // A window has one surface at a time.
        drop(self.display);
        self.display = Display::new(self.window.clone(), &options)?;
        // The old context's font texture is on the old device.
        let adapter = self.input.accesskit.take();
        self.input = egui_state(&self.window, &self.display.gpu, launch.scale);
        self.input.accesskit = adapter;
        self.input.egui_ctx().enable_accesskit();
        self.panels.forget_device();
        self.viewer.replace_device(&self.display.gpu)?;
        self.resolution = Resolution::default();
        self.request_redraw();
        Ok(self)
    }

    pub fn request_redraw(&self) {
        self.window.request_redraw();
    }

    /// Returns what updates the engine as the last frame did.
    pub fn updater(&self) -> impl Fn(&mut Viewer) + use<> {
        let (size, scale) = self.map;
        move |viewer| viewer.engine.update(size, scale, UploadMode::Interactive)
    }

    pub fn ask_to_close(&mut self) {
        self.panels.ask_to_close(&self.viewer);
        self.request_redraw();
    }

    /// Takes what egui leaves to the window: Quit, and files that are pasted, since Wayland tells of none that are dropped.
    fn take_input(&mut self) -> egui::RawInput {
        let (input, is_typing) =
            (self.input.take_egui_input(&self.window), self.input.egui_ctx().text_edit_focused());
        for event in &input.events {
            match event {
                egui::Event::Key { key: egui::Key::Q, pressed: true, modifiers, .. }
                    if modifiers.command_only() =>
                {
                    self.ask_to_close();
                }
                egui::Event::Paste(text) if !is_typing => {
                    let is_file = |name: &SourceName| matches!(name, SourceName::Path(path) if path.is_absolute() && path.exists());
                    self.panels.files.arriving.extend(text.lines().map(SourceName::from).filter(is_file));
                }
                _ => {}
            }
        }
        input
    }

    pub fn handle(&mut self, event: &WindowEvent) {
        if let WindowEvent::DroppedFile(path) = event {
            self.panels.files.arriving.push(path.into());
            self.request_redraw();
        }
        if self.input.on_window_event(&self.window, event).repaint {
            self.request_redraw();
        }
    }

    /// Takes a request of a screen reader's.
    pub fn assist(&mut self, event: accesskit_winit::WindowEvent) {
        match event {
            accesskit_winit::WindowEvent::InitialTreeRequested => self.input.egui_ctx().enable_accesskit(),
            accesskit_winit::WindowEvent::ActionRequested(request) => {
                self.input.on_accesskit_action_request(request);
            }
            accesskit_winit::WindowEvent::AccessibilityDeactivated => {
                self.input.egui_ctx().disable_accesskit();
            }
        }
    }

    /// Draws a frame, and returns how long the next frame may wait.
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
        let mut area = egui::Rect::NOTHING;
        let mut output = context.run_ui(self.take_input(), |ui| {
            let _span = span("panels");
            let shown = self.panels.show(ui, &self.viewer, self.display.picture());
            area = shown.map_area;
            shown.edits.apply(&mut self.viewer, ui);
        });
        self.input.handle_platform_output(&self.window, std::mem::take(&mut output.platform_output));
        if let Some(dialog) = self.panels.files.system_dialog.take() {
            show_dialog(dialog, &self.window, self.proxy.clone());
        }

        if self.panels.is_presenting() != self.stage.is_some() {
            self.stage = self.panels.is_presenting().then(|| Stage::new(&self.window));
        }

        let was_loading = self.viewer.engine.is_loading();
        let drew = self.draw_map(&mut encoder, area, output.pixels_per_point);
        self.display.submit(encoder, &target.texture, &context, &mut output);
        if drew && !self.resolution.is_lowered() {
            self.panels.history.add_cpu_time(start.elapsed().as_secs_f64() * 1e3);
        }
        self.window.pre_present_notify();
        let presenting = span("present");
        self.viewer.gpu.queue().present(target);
        drop(presenting);
        self.viewer.gpu.check()?;
        if drew && self.viewer.engine.debug.verifies && self.panels.failure.is_none() {
            self.panels.history.add_check(self.viewer.verify());
        }

        if self.panels.take_snapshot(&mut self.viewer, &context) {
            return Ok(Duration::ZERO);
        }
        // The panels are a frame behind the map, and several behind its counts.
        if drew || !self.viewer.renderer.is_drained() || was_loading != self.viewer.engine.is_loading() {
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
        // Without an area for the map there is no update, which is what would try again.
        let next_try = self.viewer.engine.next_try().filter(|_| area.is_positive());
        Ok(next_try.map_or(delay, |moment| delay.min(moment.saturating_duration_since(Instant::now()))))
    }

    /// Updates the engine, and draws the map if it has changed. Returns whether it drew.
    fn draw_map(&mut self, encoder: &mut wgpu::CommandEncoder, area: egui::Rect, scale: f32) -> bool {
        let size = (Vec2::new(area.width(), area.height()) * scale).round().as_uvec2();
        if size.min_element() == 0 {
            return false;
        }
        let engine = &mut self.viewer.engine;
        let full = engine.view(size, scale.into());
        let View { size, scale, .. } = self.resolution.choose(full, Instant::now());
        engine.update(size, scale, UploadMode::Interactive);
        self.map = (size, scale);
        let view = engine.view(size, scale);
        let is_due =
            self.viewer.has_changed(view) || (self.viewer.is_unsettled() && self.panels.failure.is_none());
        if !is_due {
            return false;
        }
        let kind = if self.resolution.is_lowered() { FrameKind::Reduced } else { FrameKind::Normal };
        let frame =
            Frame { seconds: self.opened.elapsed().as_secs_f64(), kind, may_skip: true, ..view.into() };
        self.panels.failure =
            self.viewer.encode(encoder, frame).err().map(|error| Notice::incomplete(error.to_string()));
        let full = View { camera: view.camera, ..full };
        if kind == FrameKind::Reduced
            && let Ok(Some(picture)) = self.viewer.enlarge(encoder, full)
        {
            self.display.set_picture(picture);
        } else if let Some(picture) = self.viewer.renderer.picture() {
            self.display.set_picture(picture);
        }
        true
    }

    /// Sets the window's title. That is done only at rest, since it is a round trip to the window system.
    fn update_title(&mut self) {
        let engine = &self.viewer.engine;
        let names: Vec<_> = engine.data().map(|source| printable(&source.entry.name.title())).collect();
        let state = if engine.is_loading() {
            "loading".into()
        } else {
            format!("{} in view", grouped(self.panels.history.survivors(engine)))
        };
        let title = format!("{} ({state}) - mapsieve", names.join(", "));
        if title != self.title {
            self.window.set_title(&title);
            self.title = title;
        }
    }
}
