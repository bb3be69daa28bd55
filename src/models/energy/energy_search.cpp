#include "models/energy/energy_search.h"

#include "models/energy/energy_settings.h"
#include "settings/values.h"

namespace helmholtz {

SearchAdvice advise_energy_search(const SearchQuestion& question) {
  const Settings& settings = question.settings;
  const std::vector<size_t> hidden = settings.model.widths();
  SearchAdvice advice = advise_on_rate(question);
  // Greedy layers must be as wide as their inputs.
  if (energy_of(settings).training != Training::greedy) {
    const auto scaled = [&](size_t halves) {
      std::vector<size_t> layers = hidden;
      for (size_t& width : layers) width = divide_up(width * halves, 2);
      return widths().write(layers);
    };
    const std::string narrow = fits_likelihood(settings) && hidden[0] > 1 ? scaled(1) + ',' : "";
    advice.space.push_back(fmt::format("hidden={}{},{}", narrow, scaled(2), scaled(4)));
  }
  if (!is_photographs(settings.data.train)) {
    advice.space.emplace_back("weight-decay=log:0.0001:1");
    advice.start["weight-decay"] = "0.001";
  }

  double weights = 1000;
  for (size_t l = 0; l < hidden.size(); ++l)
    weights += double((l == 0 ? *settings.data.dimensions : hidden[l - 1]) * hidden[l]);
  // The likelihood's chains leap ten times a step, and its annealing takes thousands of such steps.
  const double row_seconds = (fits_likelihood(settings) ? 3.5e-10 : 1.5e-10) * weights;
  advice.step_seconds = row_seconds * double(settings.model.batch * settings.loop.shards);
  advice.run_seconds = 0.02 + (fits_likelihood(settings) ? 1.5e5 * row_seconds : 0);
  return advice;
}

}  // namespace helmholtz
