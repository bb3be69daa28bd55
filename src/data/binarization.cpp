#include "data/binarization.h"

#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "math/packing.h"

namespace helmholtz {
namespace {

float median_of(std::vector<float> values) {
  const auto middle = values.begin() + ptrdiff_t(values.size() - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// Each column's range, and that of the whole.
GreyScale survey_values(ConstView rows) {
  GreyScale range{{rows[0], rows[0] + rows.cols}, {rows[0], rows[0] + rows.cols}};
  std::vector<float> peaks(rows.rows);
  for (size_t r = 0; r < rows.rows; ++r) {
    for (size_t c = 0; c < rows.cols; ++c) {
      range.black[c] = std::min(range.black[c], rows[r][c]);
      range.white[c] = std::max(range.white[c], rows[r][c]);
    }
    peaks[r] = std::ranges::max(rows.row(r));
  }
  range.least = std::ranges::min(range.black);
  range.most = std::ranges::max(range.white);
  range.typical_peak = median_of(std::move(peaks));
  return range;
}

std::vector<float> values_in_column(ConstView rows, size_t column) {
  std::vector<float> values(rows.rows);
  for (size_t r = 0; r < rows.rows; ++r) values[r] = rows[r][column];
  return values;
}

// The columns that vary, but whose bits would not, or would hardly depend on them.
std::vector<size_t> erased_columns(const GreyScale& range, const DataSettings& settings) {
  std::vector<size_t> erased;
  for (size_t c = 0; c < range.black.size(); ++c) {
    const float least = range.black[c];
    const float most = range.white[c];
    const bool lost =
        settings.binarize == Binarize::threshold
            ? most <= float(settings.threshold) || least > float(settings.threshold)
            : (settings.white > 1 && most - least < settings.white / 4) || least >= settings.white;
    if (least < most && lost) erased.push_back(c);
  }
  return erased;
}

// In rows that only their number of columns suggests to be images, the dim pixels of the border are
// few and nearly always black.
bool are_dim_pixels(ConstView rows, const std::vector<size_t>& columns) {
  return 4 * columns.size() < rows.cols && std::ranges::all_of(columns, [&](size_t column) {
           return 4 * size_t(std::ranges::count(values_in_column(rows, column), 0.0F)) >=
                  3 * rows.rows;
         });
}

// A threshold at each column's median keeps the most of it. A constant column keeps its 0 or 1.
void scale_each_column(ConstView rows, Binarize how, GreyScale& range) {
  for (size_t c = 0; c < rows.cols; ++c) {
    float& black = range.black[c];
    float& white = range.white[c];
    if (black == white) {
      std::tie(black, white) =
          how == Binarize::threshold ? std::pair(0.5F, 0.5F) : std::pair(0.0F, 1.0F);
    } else if (how == Binarize::threshold) {
      std::vector<float> values = values_in_column(rows, c);
      const float median = median_of(values);
      std::erase(values, white);
      black = white = std::min(median, std::ranges::max(values));
    }
  }
}

void check_probabilities(const GreyScale& range, float white) {
  // Held-out rows may go a little past the training rows' white, but not onto another scale.
  if (range.least < 0 || range.most > 2 * white) {
    refuse("--binarize cannot take {} as a probability where --white is {}",
           range.least < 0 ? range.least : range.most, white);
  }
}

}  // namespace

// Of a threshold's data nothing is known but that rows which stay far below it are all blank.
GreyScale shared_grey_scale(const DataSettings& settings, size_t width) {
  const bool cuts = settings.binarize == Binarize::threshold;
  const Auto<double>& level = cuts ? settings.threshold : settings.white;
  const auto white = float(level.is_auto() ? 1 : *level);
  const std::vector whites(width, white);
  return cuts ? GreyScale{whites, whites, -INFINITY, INFINITY, white}
              : GreyScale{std::vector(width, 0.0F), whites, 0, white, white / 2};
}

GreyScale fit_grey_scale(const Examples& train, const Schema& schema, DataSettings& settings) {
  GreyScale range = survey_values(train.values);
  const bool has_threshold =
      settings.binarize == Binarize::threshold && !settings.threshold.is_auto();
  const bool chosen_by_user = has_threshold || !settings.white.is_auto();
  DataSettings shared = settings;
  shared.white.settle(range.most);
  shared.threshold.settle(shared.white / 2);

  std::vector<size_t> erased;
  const bool known_images = train.image.height > 0 || settings.image.height > 0;
  if (!known_images && !settings.layout.guesses && !settings.scales_each_column)
    erased = erased_columns(range, shared);
  if (square_image(train.width()).height > 0 && are_dim_pixels(train.values, erased))
    erased.clear();
  if (!erased.empty() && chosen_by_user) {
    const std::vector<std::string> names = schema.kept_names();
    const size_t c = erased[0];
    refuse(
        "--{} would erase {} of the table, such as {}, which runs from {} to {}. Leave the option "
        "out to give "
        "each column its own scale, drop those columns, or give --image-shape if the rows are "
        "images",
        has_threshold ? "threshold" : "white", counted(erased.size(), "column"),
        names.empty() ? fmt::format("column {}", c + 1) : fmt::format("'{}'", excerpt(names[c])),
        range.black[c], range.white[c]);
  }
  if (!erased.empty() || settings.scales_each_column) {
    settings.scales_each_column = true;
    scale_each_column(train.values, settings.binarize, range);
    return range;
  }
  if (!has_threshold && shared.white <= 0)
    refuse("the training data has no value above 0, so give --white");
  settings = shared;
  if (settings.binarize != Binarize::threshold) check_probabilities(range, float(settings.white));
  GreyScale scale = shared_grey_scale(settings, train.width());
  std::tie(scale.least, scale.most, scale.typical_peak) =
      std::tie(range.least, range.most, range.typical_peak);
  return scale;
}

bool is_on_scale(const Examples& later, const GreyScale& scale, Binarize how) {
  const GreyScale range = survey_values(later.values);
  // Half of the training rows reach the typical peak, so twenty rows that all stay far below it are
  // no chance. A few rows have to be much darker than that.
  const float darkest = scale.typical_peak / (later.count() >= 20 ? 2.0F : 8.0F);
  const bool too_dark = range.most > 0 && range.most < darkest;
  const float span = scale.most - scale.least;
  const bool too_bright = span > 0 && range.typical_peak > scale.most + span;
  const bool negative = scale.least >= 0 && range.least < -span / 4 && span > 0;
  const auto is_bit = [](float value) { return value == 0 || value == 1; };
  if (too_dark && std::ranges::all_of(later.values.view().with_padding(), is_bit)) return false;
  if (too_dark && std::isinf(span))
    refuse(
        "its values run from {} to {}, and the run's threshold is {}: put it on the training "
        "data's scale",
        range.least, range.most, scale.white[0]);
  if (too_dark || too_bright || negative) {
    refuse(
        "its values run from {} to {}, and the training data's from {} to {}: put both on one "
        "scale",
        range.least, range.most, scale.least, scale.most);
  }
  const bool shared =
      std::ranges::count(scale.white, scale.white[0]) == ptrdiff_t(scale.white.size());
  if (how != Binarize::threshold && shared) check_probabilities(range, scale.white[0]);
  return true;
}

Examples binarize(const Examples& grey, const GreyScale& scale, Binarize how, uint64_t seed,
                  uint32_t split) {
  const size_t width = grey.width();
  Examples result;
  result.image = grey.image;
  if (how == Binarize::afresh) {
    result.values.reshape(grey.count(), width);
  } else {
    result.bits.reshape(grey.count(), width);
  }
  Floats uniforms(padded(width));
  for (size_t r = 0; r < grey.count(); ++r) {
    if (how == Binarize::once) Stream(seed, Purpose::binarization, split, r).fill_uniform(uniforms);
    for (size_t c = 0; c < width; ++c) {
      const float level = grey.values[r][c] - scale.black[c];
      const float span = scale.white[c] - scale.black[c];
      if (how == Binarize::afresh) {
        result.values[r][c] = std::clamp(level / span, 0.0F, 1.0F);
      } else {
        set_bit(result.bits[r], c, how == Binarize::once ? level >= uniforms[c] * span : level > 0);
      }
    }
  }
  return result;
}

void draw_bits(std::span<const float> probabilities, Stream& stream, std::span<float> uniforms,
               Word* bits) {
  stream.fill_uniform(uniforms);
  for (size_t c = 0; c < probabilities.size(); ++c) uniforms[c] -= probabilities[c];
  pack_at_most(uniforms.first(probabilities.size()), 0, bits);
}

}  // namespace helmholtz
