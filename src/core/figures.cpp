#include "core/figures.h"

#include <algorithm>
#include <cmath>

namespace helmholtz {

Figure figure_from_key(std::string_view key, double value) {
  if (!key.ends_with("_bits") && !key.ends_with("_nats")) return {std::string(key), "", value};
  const size_t joint = key.rfind('_');
  return {std::string(key.substr(0, joint)), std::string(key.substr(joint + 1)), value};
}

const Figure* find_figure(const Figures& figures, std::string_view name) {
  const auto found = std::ranges::find_if(
      figures, [&](const Figure& figure) { return figure.name == name || figure.key() == name; });
  return found == figures.end() ? nullptr : &*found;
}

double value_of(const Figures& figures, std::string_view name) {
  const Figure* figure = find_figure(figures, name);
  return figure != nullptr ? figure->value : kNotANumber;
}

void History::append(uint64_t step, const Figures& figures) {
  if (columns.empty()) {
    for (const Figure& figure : figures) columns.push_back({figure.name, figure.unit, {}});
  }
  steps.push_back(step);
  for (Column& column : columns) column.values.push_back(value_of(figures, column.name));
}

void History::drop_last() {
  steps.pop_back();
  for (Column& column : columns) column.values.pop_back();
}

Figures History::row(size_t index) const {
  Figures figures;
  for (const Column& column : columns) {
    figures.push_back({column.name, column.unit, column.values[index]});
  }
  return figures;
}

const History::Column* History::find(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

void Tally::add_example(std::span<const double> quantities) {
  sums[0] += 1;
  for (size_t q = 0; q < quantities.size(); ++q) {
    sums[1 + 2 * q] += quantities[q];
    sums[2 + 2 * q] += quantities[q] * quantities[q];
  }
}

void Tally::merge(std::span<const double> other_sums) {
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += other_sums[i];
}

double Tally::standard_error(size_t quantity) const {
  if (count() < 2) return kNotANumber;
  const double variance = sums[2 + 2 * quantity] / count() - mean(quantity) * mean(quantity);
  return std::sqrt(std::max(variance, 0.0) / (count() - 1));
}

}  // namespace helmholtz
