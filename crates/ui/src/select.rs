//! Selecting by box, lasso or an area that is on the map.

use egui::PointerButton::Secondary;
use egui::{Response, Ui};
use glam::DVec2;
use mapsieve_core::{Shared, Task};
use mapsieve_document::Outline;
use mapsieve_engine::{Engine, PickQuery};

use super::screen::Screen;

/// Points of the window between the vertices of a lasso.
const LASSO_STEP: f64 = 2.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Box,
    Lasso,
    Area,
}

impl Tool {
    /// Tells the user what to do with the tool.
    fn hint(self) -> &'static str {
        match self {
            Self::Box => "Drag a box round the features",
            Self::Lasso => "Draw round the features",
            Self::Area => "Click a polygon to select what lies in it",
        }
    }
}

/// The selection tools. A tool is put down after each use, so that a drag pans again.
#[derive(Default)]
pub struct Selector {
    tool: Option<Tool>,
    /// The pointer's path, in world coordinates.
    stroke: Vec<DVec2>,
    clicked: Option<PickQuery>,
    polygon: Task<PickQuery, Option<Shared<Outline>>>,
}

impl Selector {
    pub fn holding(tool: Option<Tool>) -> Self {
        Self { tool, ..Default::default() }
    }

    pub fn holds(&self, tool: Tool) -> bool {
        self.tool == Some(tool)
    }

    pub fn is_active(&self) -> bool {
        self.tool.is_some()
    }

    pub fn takes_drags(&self) -> bool {
        matches!(self.tool, Some(Tool::Box | Tool::Lasso))
    }

    pub fn hint(&self) -> Option<&'static str> {
        self.tool.map(Tool::hint)
    }

    /// Follows the pointer with the tool, and returns an outline once it is finished.
    pub fn follow(
        &mut self,
        ui: &Ui,
        area: &Response,
        screen: &Screen,
        engine: &Engine,
    ) -> Option<Shared<Outline>> {
        // The right button turns the map.
        let tool = self.tool.filter(|_| !area.dragged_by(Secondary) && !area.drag_stopped_by(Secondary))?;
        if area.hovered() {
            ui.set_cursor_icon(egui::CursorIcon::Crosshair);
        }
        let pointer = area.interact_pointer_pos().map(|at| screen.world_at(at));
        let outline = if tool == Tool::Area {
            self.clicked = pointer
                .filter(|_| area.clicked())
                .map(|at| PickQuery::new(engine, at, true))
                .or(self.clicked.take());
            self.polygon.want(self.clicked.clone(), engine.waker(), PickQuery::polygon).cloned().flatten()
        } else {
            if area.drag_started() {
                self.stroke = ui
                    .input(|input| input.pointer.press_origin())
                    .map(|at| screen.world_at(at))
                    .into_iter()
                    .collect();
            }
            if area.dragged() || area.drag_stopped() {
                // Every move counts, however slow the frames are.
                let moved = |event: &egui::Event| {
                    if let egui::Event::PointerMoved(at) = event { Some(*at) } else { None }
                };
                for at in ui.input(|input| input.events.iter().filter_map(moved).collect::<Vec<_>>()) {
                    let at = screen.world_at(at);
                    let is_far =
                        |last: &DVec2| last.distance(at) >= LASSO_STEP * screen.view.camera.resolution();
                    self.stroke.extend(self.stroke.last().is_none_or(is_far).then_some(at));
                }
            }
            let ring = match (tool, self.stroke.first().zip(pointer)) {
                (Tool::Box, Some((&from, to))) => {
                    let [first, last] = [from, to].map(|at| screen.place_of(at));
                    vec![
                        from,
                        screen.world_at(egui::pos2(last.x, first.y)),
                        to,
                        screen.world_at(egui::pos2(first.x, last.y)),
                    ]
                }
                _ => self.stroke.clone(),
            };
            if area.dragged() {
                screen.path(ring.iter().chain(ring.first()).copied());
            }
            (area.drag_stopped() && ring.len() > 2).then(|| Shared::new(Outline::drawn(&ring)))
        };
        outline.inspect(|_| *self = Self::default())
    }

    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        self.polygon.is_busy()
    }
}
