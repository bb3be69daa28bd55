#include "models/search_advice.h"

#include <fmt/format.h>

#include "core/numbers.h"

namespace helmholtz {

std::string in_two_digits(double value) {
  return fmt::format("{}", parse_number(fmt::format("{:.2g}", value)));
}

std::string logarithmic_axis(const std::string& name, double low, double high) {
  return fmt::format("{}=log:{}:{}", name, in_two_digits(low), in_two_digits(high));
}

SearchAdvice advise_on_rate(const SearchQuestion& question) {
  const double rate = std::max(1e-9, question.settings.model.optimizer.rate.rates_at(0)[0]);
  return {{logarithmic_axis("rate", rate / 5, rate * 5)}};
}

}  // namespace helmholtz
