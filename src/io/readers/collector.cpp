#include "io/readers/collector.h"

#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/limits.h"
#include "core/text.h"
#include "math/units.h"

namespace helmholtz {
namespace {

// Counting from 0.
std::vector<uint64_t> columns_meant(const std::string& word, size_t columns,
                                    const std::vector<std::string>& names) {
  const auto named = std::ranges::find(names, lower_case(word), lower_case);
  if (named != names.end()) return {uint64_t(named - names.begin())};
  if (word == "last") return {columns - 1};
  if (word.find_first_not_of("0123456789-") != std::string::npos) {
    refuse("no column is named '{}'{}", excerpt(word), suggestion(word, names));
  }
  std::vector<uint64_t> numbers = parse_ranges(word, kMaxWidth);
  if (numbers.front() == 0 || numbers.back() > columns) {
    refuse("'{}' is not among the columns 1 to {}", word, columns);
  }
  for (uint64_t& number : numbers) --number;
  return numbers;
}

}  // namespace

const std::vector<char>& Collector::begin(size_t columns, const std::vector<std::string>& names) {
  if (columns > kMaxWidth) refuse("its {} columns are over the limit of {}", columns, kMaxWidth);
  kept_.assign(columns, 1);
  // Samples, and test files without labels, have only the columns that are kept.
  if (!options_.drop_columns.empty() && columns != options_.width) {
    in_context("--drop-columns", [&] {
      for (const std::string& word : split(options_.drop_columns, "/")) {
        for (const uint64_t column : columns_meant(word, columns, names)) kept_[column] = 0;
      }
    });
  }
  const auto width = size_t(std::ranges::count(kept_, 1));
  if (width == 0) refuse("no column is left to read");
  if (options_.width != 0 && width != options_.width) {
    refuse("its rows have {}, and the model's data has {}", counted(width, "value"),
           options_.width);
  }
  kept_values_.resize(width);
  return kept_;
}

void Collector::begin_array(const std::vector<size_t>& shape) {
  if (shape.size() < 2) refuse("the array needs two or more axes, the first for the examples");
  const double columns = std::accumulate(shape.begin() + 1, shape.end(), 1.0, std::multiplies());
  if (shape[0] > kMaxRows) refuse("its {} rows are over the limit of {}", shape[0], kMaxRows);
  if (columns > kMaxWidth)
    refuse("its {:.0f} columns are over the limit of {}", columns, kMaxWidth);
  begin(size_t(columns), {});
  const size_t width = kept_values_.size();
  const size_t row_bytes =
      options_.binary ? words_for(width) * sizeof(Word) : padded(width) * sizeof(float);
  if (!options_.take_block) require_memory(double(shape[0]) * double(row_bytes), "reading it");
  if (shape.size() > 2) {
    const size_t rows_axis = shape[1] == 1 && shape.size() > 3 ? 2 : 1;  // past one channel
    const ImageShape image{shape[rows_axis], shape[rows_axis + 1]};
    if (image.height * image.width == width) examples_.image = image;
  }
}

void Collector::add(std::span<const float> row, const char* place, size_t number) {
  std::span<const float> values = row;
  if (kept_values_.size() < row.size()) {
    size_t next = 0;
    for (size_t c = 0; c < row.size(); ++c) {
      if (kept_[c] != 0) kept_values_[next++] = row[c];
    }
    values = kept_values_;
  }
  if (options_.take_block && examples_.count() == options_.block_rows) {
    options_.take_block(examples_.bits);
    examples_.bits.reshape(0, values.size());
  }
  const size_t count = examples_.count();
  if (count == kMaxRows) refuse("it has more than the limit of {} rows", kMaxRows);
  if (options_.binary) {
    examples_.bits.reshape(count + 1, values.size());
    if (!pack_binary(values, examples_.bits[count])) refuse_value(row, place, number);
  } else {
    if (!std::ranges::all_of(values, [](float v) { return std::isfinite(v); })) {
      refuse_value(row, place, number);
    }
    examples_.values.append(values);
  }
}

void Collector::refuse_value(std::span<const float> row, const char* place, size_t number) const {
  for (size_t c = 0;; ++c) {
    if (kept_[c] == 0) continue;
    if (!std::isfinite(row[c])) {
      refuse("{} {}, column {}: {} is not a finite number", place, number, c + 1,
             std::isnan(row[c]) ? "NaN" : "the value");
    }
    if (options_.binary && row[c] != 0 && row[c] != 1) {
      refuse(
          "{} {}, column {}: the value {} is neither 0 nor 1; give --binarize threshold, once or "
          "afresh for grey data, or --drop-columns for labels",
          place, number, c + 1, row[c]);
    }
  }
}

Examples Collector::finish() {
  if (examples_.count() == 0) refuse("it has no rows of data");
  return std::move(examples_);
}

}  // namespace helmholtz
