//! From a study's encodings and selection to legends and tones.

use mapsieve_analysis::{Bits, Column, FeatureIndex, FeatureStyles, Legend, PointStyles, Unit};
use mapsieve_core::{Error, Shared};
use mapsieve_document::{Encoding, Scale};

use super::columns::CHANNELS;
use super::{AttributePipeline, Context};

#[derive(Clone, Default, PartialEq)]
pub struct Inputs {
    /// For colour and for size.
    encoded: [Option<(Encoding, Shared<Column>)>; 2],
    channels: Option<[Shared<Column>; 3]>,
    enclosed: Option<Shared<Bits>>,
}

pub struct Symbology {
    pub color: Option<Legend>,
    pub size: Option<Legend>,
    pub styles: Shared<FeatureStyles>,
    /// Of the points, and of the dots.
    pub points: [Shared<PointStyles>; 2],
}

impl Symbology {
    /// Each with whether it stands for colours, and for sizes. One field for both makes one legend.
    pub fn legends(&self) -> Vec<(&Legend, [bool; 2])> {
        let is_joint = self.color.as_ref().zip(self.size.as_ref()).is_some_and(|(color, size)| {
            color.entries == size.entries && color.encoding.field == size.encoding.field
        });
        let size = self.size.iter().filter(|_| !is_joint).map(|legend| (legend, [false, true]));
        self.color.iter().map(|legend| (legend, [true, is_joint])).chain(size).collect()
    }
}

impl AttributePipeline {
    pub(super) fn update_symbology(
        &mut self,
        feature_index: &Shared<FeatureIndex>,
        enclosed: Option<Shared<Bits>>,
        are_tiles: bool,
        context: &Context<'_>,
    ) {
        let encoded = [&self.query.color_by, &self.query.size_by].map(|encoding| {
            let encoding = encoding.clone().filter(|_| !self.query.true_color)?;
            self.column(&encoding.field).map(|column| (encoding.clone(), column.clone()))
        });
        let channels = CHANNELS
            .into_iter()
            .filter(|_| self.query.true_color)
            .filter_map(|field| self.column(field).cloned());
        let inputs = Inputs { encoded, channels: channels.collect::<Vec<_>>().try_into().ok(), enclosed };
        let (gpu, feature_index, earlier) =
            (context.gpu.clone(), feature_index.clone(), self.symbology.clone().filter(|_| are_tiles));
        let former = self.previous_colors.clone();
        let wanted = (inputs != Inputs::default()).then_some(inputs);
        let symbology = self.work.symbology.want(
            wanted,
            context.waker,
            move |Inputs { encoded: [color, size], channels, enclosed }, _| {
                let legend = |encoding: &Encoding,
                              column: &Column,
                              pick: fn(&Symbology) -> &Option<Legend>| {
                    let earlier =
                        earlier.as_deref().and_then(|symbology| pick(symbology).as_ref()).or(former.as_ref());
                    Legend::new(encoding, column, earlier.filter(|earlier| earlier.encoding == *encoding))
                };
                let mut styles = FeatureStyles::default();
                let color = color.map(|(encoding, column)| {
                    let legend = legend(&encoding, &column, |symbology| &symbology.color);
                    styles.color_by(&column, &legend);
                    legend
                });
                let size = size.map(|(mut encoding, column)| {
                    if column.unit == Unit::Text {
                        return Err(Error::usage(format!(
                            "'{}' cannot give sizes, since it holds no numbers",
                            encoding.field
                        )));
                    } else if matches!(encoding.scale, Scale::Auto | Scale::Category) {
                        encoding.scale = Scale::Linear;
                    }
                    let legend = legend(&encoding, &column, |symbology| &symbology.size);
                    styles.size_by(&column, &legend);
                    Ok(legend)
                });
                if let Some(channels) = &channels {
                    styles.true_color(channels.each_ref());
                }
                styles.selected = enclosed;
                let styles = Shared::new(styles);
                Ok(Shared::new(Symbology {
                    color,
                    size: size.transpose()?,
                    points: PointStyles::pair(&gpu, &styles, &feature_index)?,
                    styles,
                }))
            },
        );
        let symbology = symbology.cloned();
        if !self.work.symbology.is_busy() || symbology.is_some() {
            self.symbology = symbology;
        }
    }
}
