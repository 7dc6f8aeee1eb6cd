//! The options that filter and style a layer by its fields.

use mapsieve_core::Error;
use mapsieve_document::{CellSettings, CellSize, Encoding, Heights, LayerQuery, Ramp, Scale, Timeline};
use mapsieve_filter::Filter;
use mapsieve_style::PointMode;

use super::links::LinkArguments;
use super::output::warn;
use super::values::{parse_break, within};

#[derive(clap::Args)]
#[command(next_help_heading = "Attributes, for each layer that has the fields")]
pub struct AttributeArguments {
    /// An SQL predicate, such as "mag >= 4 AND net IN ('us', 'ak')"
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Colour features by a number, a time or a category
    #[arg(long, value_name = "FIELD")]
    color_by: Option<String>,
    /// How its values become colours
    #[arg(long, value_name = "SCALE", ignore_case = true, default_value = "auto")]
    color_scale: Scale,
    /// The number of classes, or of categories with a colour of their own [default: 7 classes, 10 categories]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=20))]
    classes: Option<u8>,
    /// Run the ramp the other way
    #[arg(long)]
    reverse_ramp: bool,
    /// The colours of numbers [default: plasma]
    #[arg(long, ignore_case = true)]
    ramp: Option<Ramp>,
    /// The values at which the colour changes, in place of a scale
    #[arg(
        long,
        value_name = "A,B,...",
        value_delimiter = ',', value_parser = parse_break,
        allow_hyphen_values = true,
        conflicts_with = "color_scale"
    )]
    breaks: Vec<f64>,
    /// Colour points by their fields red, green and blue, as LAS has them
    #[arg(long, conflicts_with_all = ["color_by", "size_by"])]
    true_color: bool,
    /// Size discs, lines and flows by a number, or weigh the points of a heatmap
    #[arg(long, visible_alias = "weight", value_name = "FIELD")]
    size_by: Option<String>,
    /// Extrude polygons or cells by a number, or show points as a cloud at that height. For cells it may be 'count'
    #[arg(long, value_name = "FIELD")]
    height_by: Option<String>,
    /// The metres to a unit of that field [default: 1, or what suits the size of cells]
    #[arg(long, value_name = "METRES", requires = "height_by", value_parser = within(*Heights::SCALES.start(), *Heights::SCALES.end()))]
    height_scale: Option<f64>,
    /// Label features with a field
    #[arg(long, value_name = "FIELD")]
    label_by: Option<String>,
    /// Show a timeline of this field
    #[arg(long, value_name = "FIELD")]
    time: Option<String>,
    /// The field with the time at which each feature ends
    #[arg(long, value_name = "FIELD", requires = "time")]
    time_end: Option<String>,
    /// Gather points in hexagons of a radius, as hex:500m, or in H3 cells, as h3:7. With hex or h3 alone, the zoom picks the size
    #[arg(long, value_name = "KIND[:SIZE]")]
    cells: Option<CellSize>,
    /// Colour cells by the sum of this field, and not by their count or by the mean of --color-by
    #[arg(long, value_name = "FIELD", conflicts_with = "color_by")]
    sum: Option<String>,
    /// The radius of a heatmap in logical pixels [default: 30]
    #[arg(long, value_name = "PIXELS", value_parser = within(*LayerQuery::HEAT_RADII.start(), *LayerQuery::HEAT_RADII.end()))]
    radius: Option<f64>,
    #[command(flatten)]
    links: LinkArguments,
}

impl AttributeArguments {
    pub fn implied_mode(&self) -> Option<PointMode> {
        let gathered = (self.cells.is_some() || self.sum.is_some()).then_some(PointMode::Hex);
        gathered.or(self.radius.map(|_| PointMode::Heatmap))
    }

    /// Refuses the options that the mode would ignore.
    pub fn check_mode(&self, mode: Option<PointMode>) -> Result<(), Error> {
        let (is_hex, is_heatmap) = (mode == Some(PointMode::Hex), mode == Some(PointMode::Heatmap));
        let is_colored = self.color_by.is_some() || is_hex;
        let has_links = self.links.flows().is_some() || self.links.tracks().is_some();
        let needs = [
            ("--cells", self.cells.is_some() && !is_hex, "--mode hex"),
            ("--sum", self.sum.is_some() && !is_hex, "--mode hex"),
            ("--radius", self.radius.is_some() && !is_heatmap, "--mode heatmap"),
            ("--color-scale", self.color_scale != Scale::Auto && !is_colored, "--color-by"),
            ("--classes", self.classes.is_some() && !is_colored, "--color-by"),
            ("--reverse-ramp", self.reverse_ramp && !is_colored, "--color-by"),
            ("--ramp", self.ramp.is_some() && !is_colored, "--color-by"),
            ("--breaks", !self.breaks.is_empty() && !is_colored, "--color-by"),
        ];
        if let Some((option, _, needed)) = needs.into_iter().find(|(_, is_ignored, _)| *is_ignored) {
            return Err(Error::usage(format!("{option} has an effect only with {needed}")));
        }
        if has_links && (is_hex || is_heatmap) {
            return Err(Error::usage("flows and tracks cannot also be cells or a heatmap"));
        }
        // These may be meant for another layer, of lines or polygons.
        if is_heatmap && self.color_by.is_some() {
            warn("--color-by does not change a heatmap; --weight does");
        }
        if is_hex && self.size_by.is_some() {
            warn("--weight and --size-by do not change cells; --sum does");
        }
        Ok(())
    }

    pub fn query(&self) -> Result<LayerQuery, Error> {
        let filter = self.filter.as_deref().unwrap_or_default().trim().to_owned();
        if !filter.is_empty() {
            Filter::check(&filter).map_err(|error| error.about("--where"))?;
        }
        let colored = |field: String| Encoding {
            field,
            scale: self.color_scale,
            ramp: self.ramp.unwrap_or_default(),
            breaks: self.breaks.clone(),
            classes: self.classes,
            reversed: self.reverse_ramp,
            ..Default::default()
        };
        let usual = CellSettings::default().count_colors();
        let scale = if self.color_scale == Scale::Auto { usual.scale } else { self.color_scale };
        let of_counts =
            Encoding { scale, ramp: self.ramp.unwrap_or(usual.ramp), ..colored(usual.field.clone()) };
        let count_colors = Some(of_counts)
            .filter(|colors| *colors != usual && self.color_by.is_none() && self.sum.is_none());
        Ok(LayerQuery {
            filter,
            cells: CellSettings {
                size: self.cells.unwrap_or_default(),
                sum: self.sum.is_some(),
                count_colors,
            },
            heat_radius: self.radius,
            flows: self.links.flows(),
            tracks: self.links.tracks(),
            true_color: self.true_color,
            color_by: self.color_by.clone().or(self.sum.clone()).map(colored),
            size_by: self.size_by.as_deref().map(Encoding::of),
            height_by: self.height_by.clone().map(|field| Heights { field, scale: self.height_scale }),
            label_by: self.label_by.clone(),
            time: self.time.clone().map(|start| Timeline { start, end: self.time_end.clone(), window: None }),
            ..Default::default()
        })
    }
}
