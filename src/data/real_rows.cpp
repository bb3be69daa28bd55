#include "data/real_rows.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "core/error.h"
#include "core/figures.h"
#include "data/warp_choice.h"

namespace helmholtz {
namespace {

// Squares of squares of such a distance are near the limit of single precision, and one such row
// would outweigh all others in any mean.
void refuse_far_rows(ConstView whitened, std::span<const uint32_t> numbers) {
  constexpr float kMostDeviations = 1e6;
  for (size_t r = 0; r < whitened.rows; ++r) {
    if (std::ranges::all_of(whitened.row(r),
                            [](float y) { return std::abs(y) <= kMostDeviations; }))
      continue;
    refuse(
        "row {} of its data lies over a million standard deviations from the training rows: "
        "mend it, or leave it out",
        numbers[r] + 1);
  }
}

}  // namespace

Matrix fit_real_profile(const ChosenRows& training, DataSettings& settings, Profile& profile) {
  const size_t width = training.from.cols;
  const bool patches = is_photographs(settings.train);
  if (patches) settings.dimensions.settle(width * 7 / 10);
  Matrix changed;
  ChosenRows rows = training;
  const auto start_changing = [&] {
    if (changed.rows() == 0) rows.from = changed = Matrix(training.from);
  };
  profile.rounding = settings.dequantize ? find_rounding(rows.thinned()) : Rounding{};
  if (!profile.rounding.steps.empty()) {
    start_changing();
    add_rounding_noise(profile.rounding, changed, {settings.seed, Purpose::rounding, 0, 0});
  }
  const auto shrinkage_for = [&](const Auto<double>& given) {
    return given.is_auto() ? cross_validate_gaussian(rows.thinned(), {}).shrinkage : *given;
  };

  const bool keeps_all =
      settings.contrast == 0 && (settings.dimensions.is_auto() || settings.dimensions == width);
  if (settings.warp.is_auto())
    settings.warp = keeps_all ? choose_warp(rows.thinned(), settings.shrinkage) : Warping::none;
  profile.warp = fit_warp(rows.thinned(), settings.warp);
  if (!profile.warp.is_identity()) {
    profile.unwarped = fit_whitening(rows, {}, 0, shrinkage_for({}));
    start_changing();
    apply_warp(profile.warp, changed);
  }

  settings.shrinkage = shrinkage_for(settings.shrinkage);
  const Matrix& stored = profile.whitening.matrix;
  if (stored.rows() != width ||
      stored.cols() != (settings.dimensions.is_auto() ? width : *settings.dimensions)) {
    profile.whitening =
        fit_whitening(rows, settings.dimensions, settings.contrast, settings.shrinkage);
    if (!patches) profile.tolerance = fit_tolerance(profile.whitening, rows);
  }
  settings.dimensions = profile.whitening.matrix.cols();
  if (profile.linear().matrix.cols() != settings.dimensions ||
      (settings.contrast > 0 && !profile.warp.is_identity()))
    refuse(
        "--warp needs every direction kept, no --contrast, and no column that depends exactly on "
        "others");
  return changed;
}

Examples to_model_space(const ChosenRows& rows, const Profile& profile, const Stream* noise) {
  const bool noisy = noise != nullptr && !profile.rounding.steps.empty();
  Matrix changed = noisy || !profile.warp.is_identity() ? rows.copy() : Matrix();
  if (noisy) add_rounding_noise(profile.rounding, changed, *noise);
  const ChosenRows current = changed.rows() > 0 ? ChosenRows(changed) : rows;

  Examples examples{.values = whiten(profile.linear(), current)};
  refuse_far_rows(examples.values, rows.numbers);
  const double log_normalizer = double(examples.width()) / 2 * std::log(2 * std::numbers::pi);
  for (size_t r = 0; r < examples.count(); ++r)
    examples.baseline_costs.push_back(
        float(std::pow(length_of(examples.values.view().row(r)), 2) / 2 + log_normalizer));
  std::vector<float> log_jacobians;
  if (!profile.warp.is_identity()) {
    log_jacobians = apply_warp(profile.warp, changed);
    examples.values = whiten(profile.whitening, current);
  }

  examples.cost_offsets = costs_off_subspace(profile.whitening, profile.tolerance, current);
  std::ranges::transform(examples.cost_offsets, examples.baseline_costs,
                         examples.baseline_costs.begin(), std::plus());
  if (log_jacobians.empty()) return examples;
  const double volume_change =
      log_volume_change(profile.whitening) - log_volume_change(profile.unwarped);
  examples.cost_offsets.resize(examples.count());
  for (size_t r = 0; r < examples.count(); ++r)
    examples.cost_offsets[r] -= float(log_jacobians[r] + volume_change);
  return examples;
}

Matrix to_data_units(ConstView rows, const Profile& profile) {
  Matrix data = unwhiten(profile.whitening, rows);
  undo_warp(profile.warp, data);
  round_to_steps(profile.rounding, data);
  return data;
}

double log_jacobian_to_data_units(ConstView rows, const Profile& profile) {
  const Whitening& linear = profile.linear();
  if (linear.matrix.rows() != linear.matrix.cols()) return kNotANumber;
  double sum = 0;
  for (size_t r = 0; r < rows.rows && linear.contrast > 0; ++r)
    sum += log_jacobian_of_contrast(linear, rows.row(r)) / double(rows.rows);
  return sum + log_volume_change(linear);
}

}  // namespace helmholtz
