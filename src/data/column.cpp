#include "data/column.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/text.h"
#include "data/cell_table.h"

namespace helmholtz {
namespace {

double weight_of_bin(const Column& column, size_t bin) {
  return double(std::reduce(&column.weights[column.bin_starts[bin]],
                            column.weights.data() + column.bin_starts[bin + 1]));
}

// By way of its digits, so that a multiple of 0.1 is written as one.
double rounded_like(const Column& column, double number) {
  if (column.step == 0) return number;
  const int decimals = int(std::max(0L, -std::lround(std::log10(column.step))));
  return std::stod(
             fmt::format("{:.{}f}", std::round(number / column.step) * column.step, decimals)) +
         0.0;
}

}  // namespace

bool Column::counts() const {
  return kind == ColumnKind::ordinal &&
         values.back() - values.front() == double(values.size() - 1) &&
         std::ranges::all_of(values, [](double value) { return value == std::round(value); });
}

bool Column::has_only_numbers() const {
  for (size_t level = 0; level < labels.size(); ++level) {
    if (std::isnan(values[level]) && !labels[level].empty()) return false;
  }
  return true;
}

size_t Column::bin_of(size_t level) const {
  return size_t(std::ranges::upper_bound(bin_starts, level) - bin_starts.begin()) - 1;
}

std::vector<double> Column::bin_weights() const {
  std::vector<double> sums;
  for (size_t bin = 0; bin < bins(); ++bin) sums.push_back(weight_of_bin(*this, bin));
  return sums;
}

ColumnReader::ColumnReader(const Column& column)
    : column_(column), counts_(column.counts()), among_numbers_(column.has_only_numbers()) {
  for (size_t level = 0; level < column.labels.size(); ++level) {
    if (std::isnan(column.values[level])) {
      by_word_.emplace(column.labels[level], level);
      by_key_.emplace(label_key(column.labels[level]), level);
    } else {
      by_number_.emplace(column.values[level], level);
    }
  }
  // A new measurement is as likely to be the largest as any earlier one was; a new count less so.
  const double tail =
      column.kind == ColumnKind::real ? kWeightOfRow : (counts_ ? kWeightOfRow / 4.0 : 0);
  std::vector<double> totals = column.bin_weights();
  totals.front() += tail;
  totals.back() += tail;
  const auto add_share = [&](double weight, size_t bin) {
    log_shares_.push_back(std::log(weight / totals[bin]) + std::log1p(-column.unseen));
  };
  for (size_t level = 0; level < column.weights.size(); ++level)
    add_share(double(column.weights[level]), column.bin_of(level));
  add_share(tail, 0);
  add_share(tail, column.bins() - 1);
}

// At the distance d past the last level, a tail has s / (s + d) of its mass left.
CellReading ColumnReader::read_ordered(double number) const {
  const size_t levels = column_.values.size();
  const bool real = column_.kind == ColumnKind::real;
  const std::vector<double>& marks = real ? column_.edges : column_.values;
  const bool above = number > marks.back();
  if ((above || number < marks.front()) && (real || (counts_ && number == std::round(number)))) {
    const double distance = above ? number - marks.back() : marks.front() - number;
    const double scale = std::max((marks.back() - marks.front()) / 10, real ? 0.0 : 1.0);
    const double log_density =
        std::log(scale) - std::log(scale + distance) - std::log(scale + distance - (real ? 0 : 1));
    return {above ? levels - 1 : 0, log_shares_[levels + (above ? 1 : 0)] + log_density};
  }
  const size_t after = size_t(std::ranges::upper_bound(marks, number) - marks.begin());
  const size_t level = std::clamp<size_t>(after, 1, levels) - 1;
  if (real) return {level, log_shares_[level] - std::log(marks[level + 1] - marks[level])};
  if (marks[level] == number) return {level, log_shares_[level], false, true};
  return {.log_prob = std::log(column_.unseen)};
}

CellReading ColumnReader::read(const TextCell& cell) const {
  const bool is_number = !std::isnan(cell.number);
  const bool gap = is_gap(cell, among_numbers_);
  if (gap && !column_.gap_is_level) return {.is_gap = true};
  if (column_.is_ordered()) {
    if (!is_number)
      refuse("'{}' is no finite number, and the column is {}", excerpt(cell.text),
             name_of(column_.kind));
    return read_ordered(cell.number);
  }
  const auto found_in = [&](const auto& levels, const auto& key) -> CellReading {
    const auto found = levels.find(key);
    if (found != levels.end()) return {found->second, log_shares_[found->second], false, true};
    if (const auto alike = is_number ? by_key_.end() : by_key_.find(label_key(cell.text));
        alike != by_key_.end())
      return {alike->second, log_shares_[alike->second]};
    if (column_.unseen == 0)
      refuse("'{}' is neither 0 nor 1",
             is_number ? fmt::format("{}", cell.number) : excerpt(cell.text));
    return {.log_prob = std::log(column_.unseen)};
  };
  return is_number ? found_in(by_number_, cell.number) : found_in(by_word_, gap ? "" : cell.text);
}

CellReading ColumnReader::read_in(const CellColumn& cells, size_t row, const TextCell& cell) const {
  try {
    return read(cell);
  } catch (const InputError& error) {
    refuse("row {}, {}: {}", row + 1, cells.title, error.what());
  }
}

OwnedCell cell_at_level(const Column& column, size_t level) {
  return {column.labels.empty() ? "" : column.labels[level],
          rounded_like(column, column.values[level])};
}

OwnedCell draw_cell(const Column& column, size_t bin, Stream& stream) {
  size_t level = column.bin_starts[bin];
  for (double rest = stream.uniform() * weight_of_bin(column, bin);
       level + 1 < column.bin_starts[bin + 1]; ++level) {
    rest -= double(column.weights[level]);
    if (rest < 0) break;
  }
  if (column.kind != ColumnKind::real || column.is_point[level] != 0)
    return cell_at_level(column, level);
  return {"", rounded_like(column, std::lerp(column.edges[level], column.edges[level + 1],
                                             stream.uniform()))};
}

OwnedCell best_guess(const Column& column, std::span<const double> of_bins) {
  std::vector<double> chances;
  for (size_t bin = 0; bin < column.bins(); ++bin) {
    const double share = of_bins[bin] / weight_of_bin(column, bin);
    while (chances.size() < column.bin_starts[bin + 1])
      chances.push_back(share * double(column.weights[chances.size()]));
  }
  if (!column.is_ordered())
    return cell_at_level(column, size_t(std::ranges::max_element(chances) - chances.begin()));
  // About the first value, so that a large offset costs no precision.
  double mean = 0;
  for (size_t level = 0; level < chances.size(); ++level)
    mean += chances[level] * (column.values[level] - column.values[0]);
  mean = column.values[0] + mean / std::reduce(chances.begin(), chances.end());
  if (column.kind == ColumnKind::real) return {"", rounded_like(column, mean)};
  const auto distance = [&](const double& value) {
    const bool was_seen = column.weights[size_t(&value - column.values.data())] > column.smoothing;
    return std::pair(!was_seen, std::abs(value - mean));
  };
  return {"", *std::ranges::min_element(column.values, {}, distance)};
}

}  // namespace helmholtz
