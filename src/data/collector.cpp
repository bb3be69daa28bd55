#include "data/collector.h"

#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "core/error.h"
#include "core/limits.h"
#include "core/numbers.h"
#include "core/text.h"
#include "math/units.h"

namespace helmholtz {
namespace {

void check_row_count(size_t rows) {
  if (rows > kMaxRows) refuse("its {} rows are over the limit of {}", rows, kMaxRows);
}

// Counting from 0.
std::vector<uint64_t> columns_meant(const std::string& word, size_t columns,
                                    const std::vector<std::string>& names) {
  const auto named = std::ranges::find(names, lower_case(word), lower_case);
  if (named != names.end()) return {uint64_t(named - names.begin())};
  if (word == "last") return {columns - 1};
  if (word.find_first_not_of("0123456789-") != std::string::npos) {
    if (word.find(',') != std::string::npos)
      refuse("columns are listed with slashes, as in {}", excerpt(replace_all(word, ",", "/")));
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
  for (size_t c = 0; c < columns; ++c) {
    if (kept_[c] != 0) sources_.push_back(c);
  }
  const size_t width = sources_.size();
  if (width == 0) refuse("no column is left to read");
  if (options_.width != 0 && width != options_.width) {
    refuse("its rows have {}, and the model's data has {}", counted(width, "value"),
           options_.width);
  }
  if (!names.empty()) follow_names(names);
  as_they_come_ = width == columns && std::ranges::is_sorted(sources_);
  if (options_.precise) extents_.resize(columns);
  if (options_.binary) {
    examples_.bits.reshape(0, width);
  } else {
    examples_.values = Matrix::unpadded(width);
  }
  return kept_;
}

// Names that are blank or repeated say nothing, and neither do names that are all new.
void Collector::follow_names(const std::vector<std::string>& names) {
  const std::vector<std::string>& wanted = options_.columns;
  std::set<std::string> distinct;
  for (const std::string& name : wanted) distinct.insert(lower_case(name));
  const auto key = [&](const std::string& name) {
    return distinct.size() == wanted.size() ? lower_case(name) : name;
  };
  std::multimap<std::string, size_t> places;
  for (size_t c = 0; c < names.size(); ++c) places.emplace(key(names[c]), c);
  std::vector<size_t> found;
  std::string missing;
  bool moved = false;
  for (size_t c = 0; c < wanted.size(); ++c) {
    const std::string name = key(wanted[c]);
    if (name == key(names[sources_[c]])) {
      found.push_back(sources_[c]);
    } else if (!name.empty() && places.count(name) == 1) {
      found.push_back(places.find(name)->second);
      moved = true;
    } else if (missing.empty()) {
      missing = fmt::format("'{}'", excerpt(wanted[c]));
    }
  }
  if (moved && std::set(found.begin(), found.end()).size() < wanted.size()) {
    refuse(
        "its columns are in another order than the training data's, and {} cannot be placed; "
        "rename them, or remove its header",
        missing.empty() ? "a repeated name" : missing);
  }
  if (moved) sources_ = found;
  std::ranges::fill(kept_, 0);
  for (const size_t c : sources_) {
    kept_[c] = 1;
    examples_.columns.push_back(names[c]);
  }
}

void Collector::begin_array(const std::vector<size_t>& shape) {
  if (shape.size() < 2) refuse("the array needs two or more axes, the first for the examples");
  const double columns = std::accumulate(shape.begin() + 1, shape.end(), 1.0, std::multiplies());
  check_row_count(shape[0]);
  if (columns > kMaxWidth)
    refuse("its {:.0f} columns are over the limit of {}", columns, kMaxWidth);
  begin(size_t(columns), {});
  const size_t width = sources_.size();
  if (!options_.take_block) {
    const size_t row_bytes =
        options_.binary ? words_for(width) * sizeof(Word) : width * sizeof(float);
    require_memory(double(shape[0]) * double(row_bytes), "reading it");
    // Untouched until it is filled, so a false header costs nothing.
    examples_.bits.reserve(shape[0]);
    examples_.values.reserve(shape[0]);
  }
  if (shape.size() > 2) {
    const size_t rows_axis = shape[1] == 1 && shape.size() > 3 ? 2 : 1;  // past one channel
    const ImageShape image{shape[rows_axis], shape[rows_axis + 1]};
    if (image.height * image.width == width) examples_.image = image;
  }
}

void Collector::add(std::span<const uint8_t> rows, const char* place, size_t number) {
  if (options_.binary && as_they_come_ && !options_.take_block && store_bits(rows)) return;
  rounded_.assign(rows.begin(), rows.end());
  add(rounded_, place, number);
}

void Collector::add(std::span<const float> rows, const char* place, size_t number) {
  const size_t width = sources_.size();
  ConstView values{rows.data(), rows.size() / kept_.size(), width, width};
  if (!as_they_come_) {
    chosen_.resize(values.rows * width);
    for (size_t r = 0; r < values.rows; ++r) {
      for (size_t c = 0; c < width; ++c)
        chosen_[r * width + c] = rows[r * kept_.size() + sources_[c]];
    }
    values.data = chosen_.data();
  }
  while (values.rows > 0) {
    if (options_.take_block && examples_.count() == options_.block_rows) {
      options_.take_block(examples_.bits);
      examples_.bits.reshape(0, width);
    }
    const size_t room = options_.take_block ? options_.block_rows - examples_.count() : values.rows;
    const size_t count = std::min(values.rows, room);
    if (!store(values.slice(0, count))) refuse_value(rows, place, number);
    values = values.slice(count, values.rows - count);
  }
}

void Collector::add(std::span<const double> rows, const char* place, size_t number) {
  rounded_.assign(rows.begin(), rows.end());
  add(rounded_, place, number);
  for (size_t first = 0; first < rows.size() && options_.precise; first += kept_.size()) {
    for (size_t c = 0; c < kept_.size(); ++c) {
      const double value = rows[first + c];
      Extent& extent = extents_[c];
      extent = {std::min(extent.least, value), std::max(extent.most, value),
                std::max(extent.rounding, std::abs(value - rounded_[first + c]))};
    }
  }
}

// Both return false if a value is not allowed.
bool Collector::store(ConstView rows) {
  if (options_.binary) return store_bits(rows.with_padding());
  check_row_count(examples_.count() + rows.rows);
  examples_.values.append(rows);
  return all_finite(rows.with_padding());
}

template <class T>
bool Collector::store_bits(std::span<const T> rows) {
  packed_.resize(words_for(rows.size()) + 1);
  if (!pack_binary(rows, packed_.data())) return false;
  const size_t before = examples_.count();
  const size_t count = rows.size() / sources_.size();
  check_row_count(before + count);
  examples_.bits.reshape(before + count, sources_.size());
  cut_into_rows(packed_.data(), examples_.bits.view().slice(before, count));
  return true;
}

void Collector::refuse_value(std::span<const float> rows, const char* place, size_t number) const {
  for (size_t i = 0;; ++i) {
    const float value = rows[i];
    const bool allowed = options_.binary ? value == 0 || value == 1 : std::isfinite(value);
    if (allowed || kept_[i % kept_.size()] == 0) continue;
    const std::string cell =
        fmt::format("{} {}, column {}", place, number + i / kept_.size(), i % kept_.size() + 1);
    if (!std::isfinite(value))
      refuse("{}: {} is not a finite number", cell, std::isnan(value) ? "NaN" : "the value");
    refuse(
        "{}: the value {} is neither 0 nor 1; give --binarize threshold, once or afresh for grey "
        "data, or --drop-columns for labels",
        cell, value);
  }
}

Examples Collector::finish() {
  if (examples_.count() == 0) refuse("it has no rows of data");
  for (size_t c = 0; c < extents_.size(); ++c) {
    // Differences in the last digits of a double are rounding themselves.
    const auto [least, most, rounding] = extents_[c];
    if (kept_[c] != 0 && most - least > 1e-13 * std::abs(most) && most - least < 50 * rounding) {
      refuse(
          "column {} varies by only {:.3g} around {:.7g}, and seven digits are kept: subtract its "
          "offset, or give --drop-columns",
          c + 1, most - least, most);
    }
  }
  return std::move(examples_);
}

}  // namespace helmholtz
