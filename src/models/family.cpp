#include "models/family.h"

#include <cmath>
#include <numeric>

#include "core/limits.h"
#include "models/energy/energy_family.h"
#include "models/helmholtz/machine_family.h"
#include "models/optimizer.h"

namespace helmholtz {
namespace {

std::vector<Array> all_arrays(const Settings& settings, size_t width) {
  if (settings.data.input == Input::bits) return settings.family->arrays(settings, width);
  const Axis columns{"columns", width};
  std::vector<Array> arrays{
      {"whitening/mean", {columns}, Array::Role::fixed},
      {"whitening/matrix", {columns, {"units0", settings.data.dimensions}}, Array::Role::fixed},
      {"whitening/gain", {}, Array::Role::fixed}};
  std::ranges::copy(settings.family->arrays(settings, settings.data.dimensions),
                    std::back_inserter(arrays));
  return arrays;
}

}  // namespace

std::vector<const Family*>& families() {
  static std::vector<const Family*> known{&machine_family(), &energy_family()};
  return known;
}

FigureKind kind_of(const std::string& figure) {
  for (const Family* family : families()) {
    if (family->figures.contains(figure)) return family->figures.at(figure);
  }
  return {};
}

uint64_t usual_eval_period(const Settings& settings) {
  return settings.model.batch == 1 ? 10'000 : 1000;
}

double usual_lasso(const Settings& settings, size_t rows) {
  const double most = settings.edition > Edition::v0_2 ? std::max(0.06, 2 / std::sqrt(rows)) : 0.06;
  return rows == 0 ? 0 : std::min(most, 100 / double(rows));
}

void require_step_memory(const Settings& settings, size_t width, size_t samples) {
  const std::vector<size_t> hidden = settings.model.widths();
  const double units = std::reduce(hidden.begin(), hidden.end(), double(width));
  require_working_memory(16 * units * double(settings.model.batch) * double(samples),
                         "a step of this --batch and --samples");
}

// Overfitting goes by epochs, so few rows get a stronger lasso and are evaluated sooner.
Settings resolve_from_data(Settings settings, const Dataset& data) {
  settings.data = data.settings;
  settings.family->choose_from_data(settings, data);
  const size_t rows = data.profile.training_rows;
  settings.model.optimizer.lasso.settle(usual_lasso(settings, rows));
  const size_t epoch = rows == 0 ? kMaxRows : rows / (settings.model.batch * settings.loop.shards);
  settings.loop.eval_every.settle(
      std::clamp<uint64_t>(25 * epoch, 25, usual_eval_period(settings)));

  // Beside its shards a rank holds the last average, the best parameters and a file being written.
  const double state = State::bytes_needed(all_arrays(settings, data.width),
                                           moments_of(settings.model.optimizer.kind));
  require_working_memory(state * double(data.range.count + 4),
                         "a model of these --hidden widths and --shards");
  return settings;
}

State blank_state(const Settings& settings, size_t width, size_t moments) {
  return {all_arrays(settings, width), moments};
}

State initial_state(const Trainer& trainer, const Settings& settings, const Dataset& data) {
  State state = blank_state(settings, data.width, moments_of(settings.model.optimizer.kind));
  if (data.profile.whitens()) {
    const Whitening& whitening = data.profile.whitening;
    copy_rows(whitening.mean, state["whitening/mean"]);
    copy_rows(whitening.matrix, state["whitening/matrix"]);
    *state["whitening/gain"].data = float(whitening.gain);
  }
  trainer.initialize(state);
  return state;
}

}  // namespace helmholtz
