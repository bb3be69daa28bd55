#include "data/data_file.h"

#include <fmt/ranges.h>

#include <cmath>
#include <limits>

#include "core/error.h"
#include "core/limits.h"
#include "core/text.h"
#include "formats/readers.h"
#include "math/units.h"

namespace helmholtz {
namespace {

void check_row_count(size_t rows) {
  if (rows > kMaxRows) refuse("its {} rows are over the limit of {}", rows, kMaxRows);
}

// As spreadsheets have under a table. In few rows of small counts it could be chance, unless it
// goes past them.
bool ends_in_totals(ConstView values) {
  if (values.rows < 4) return false;
  bool stands_out = false;
  for (size_t c = 0; c < values.cols; ++c) {
    const double last = values[values.rows - 1][c];
    double sum = 0;
    double largest = 0;
    for (size_t r = 0; r + 1 < values.rows; ++r) {
      sum += values[r][c];
      largest = std::max<double>(largest, std::abs(values[r][c]));
    }
    if (std::abs(sum - last) > 1e-3 * std::max(largest, std::abs(last))) return false;
    stands_out = stands_out || std::abs(last) > largest;
  }
  return stands_out && (values.cols > 2 || values.rows > 10);
}

class Collector final : public RowSink {
 public:
  explicit Collector(const ReadOptions& options) : options_(options) {}

  HeaderRule header_rule() const override {
    return header_rule_for(options_.schema, options_.layout);
  }
  std::vector<bool> begin(const FileHead& head) override;
  void add(std::span<const uint8_t> rows, const char* place, size_t number) override;
  void add(std::span<const float> rows, const char* place, size_t number) override;
  void add(std::span<const double> rows, const char* place, size_t number) override;
  void passed_over(const std::string& what) override { passed_over_.push_back(what); }

  DataFile finish(const std::string& source);

 private:
  struct Extent {
    double least = std::numeric_limits<double>::infinity();
    double most = -std::numeric_limits<double>::infinity();
    double rounding = 0;
  };

  void reserve(const FileHead& head);
  void note_unused(const FileHead& head, const std::vector<bool>& wanted);
  bool store(ConstView rows);
  template <class T>
  bool store_bits(std::span<const T> rows);
  [[noreturn]] void refuse_value(std::span<const float> rows, const char* place,
                                 size_t number) const;

  const ReadOptions& options_;
  Schema schema_;
  size_t columns_ = 0;  // in the file
  ColumnPlaces places_;
  bool is_text_ = false;
  bool as_they_come_ = true;
  std::vector<Extent> extents_;  // for each of the places
  std::vector<float> rounded_;
  std::vector<float> chosen_;
  std::vector<Word> packed_;
  Examples examples_;
  size_t rows_taken_ = 0;  // by `take_block`
  std::vector<std::string> passed_over_;
};

std::vector<bool> Collector::begin(const FileHead& head) {
  check_row_count(head.rows);
  columns_ = count_columns(head);
  is_text_ = !head.first_column.empty();
  if (options_.schema == nullptr) schema_ = decide_schema(head, options_.layout);
  places_ = options_.schema == nullptr ? kept_places(schema_)
                                       : fit_to_schema(*options_.schema, head, options_.layout);
  as_they_come_ = places_.size() == columns_ && std::ranges::is_sorted(places_);
  if (options_.precise) extents_.resize(places_.size());
  reserve(head);
  std::vector<bool> wanted(columns_);
  for (const size_t place : places_) wanted[place] = true;
  note_unused(head, wanted);
  return wanted;
}

void Collector::reserve(const FileHead& head) {
  const size_t width = places_.size();
  if (options_.binary) {
    examples_.bits.reshape(0, width);
  } else {
    examples_.values = Matrix::unpadded(width);
  }
  if (!options_.take_block) {
    const size_t row_bytes =
        options_.binary ? words_for(width) * sizeof(Word) : width * sizeof(float);
    require_memory(double(head.rows) * double(row_bytes), "reading it");
    // Untouched until it is filled, so a false header costs nothing.
    examples_.bits.reserve(head.rows);
    examples_.values.reserve(head.rows);
  }
  if (head.shape.size() > 1) {
    const size_t rows_axis =
        head.shape[0] == 1 && head.shape.size() > 2 ? 1 : 0;  // past one channel
    const ImageShape image{head.shape[rows_axis], head.shape[rows_axis + 1]};
    if (image.height * image.width == width) examples_.image = image;
  }
}

void Collector::note_unused(const FileHead& head, const std::vector<bool>& wanted) {
  constexpr size_t kMostNamed = 6;
  if (head.header != Header::none) passed_over("the header");
  const bool has_index = !schema_.columns.empty() && schema_.columns[0].use == Schema::Use::index;
  const size_t unused = columns_ - places_.size();
  for (size_t c = 0, named = 0; c < columns_ && named < kMostNamed; ++c) {
    if (wanted[c]) continue;
    const bool has_name = !head.names.empty() && !head.names[c].empty();
    passed_over(fmt::format(
        "{}column {}", c == 0 && has_index ? "the index in " : "",
        has_name ? fmt::format("'{}'", excerpt(head.names[c])) : std::to_string(c + 1)));
    ++named;
  }
  if (unused > kMostNamed) passed_over(counted(unused - kMostNamed, "more column"));
}

void Collector::add(std::span<const uint8_t> rows, const char* place, size_t number) {
  if (options_.binary && as_they_come_ && !options_.take_block && store_bits(rows)) return;
  rounded_.assign(rows.begin(), rows.end());
  add(rounded_, place, number);
}

void Collector::add(std::span<const float> rows, const char* place, size_t number) {
  const size_t width = places_.size();
  ConstView values{rows.data(), rows.size() / columns_, width, width};
  if (!as_they_come_) {
    chosen_.resize(values.rows * width);
    for (size_t r = 0; r < values.rows; ++r) {
      for (size_t c = 0; c < width; ++c) chosen_[r * width + c] = rows[r * columns_ + places_[c]];
    }
    values.data = chosen_.data();
  }
  while (values.rows > 0) {
    if (options_.take_block && examples_.count() == options_.block_rows) {
      options_.take_block(examples_.bits);
      rows_taken_ += examples_.count();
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
  for (size_t first = 0; first < rows.size() && options_.precise; first += columns_) {
    for (size_t c = 0; c < places_.size(); ++c) {
      const double value = rows[first + places_[c]];
      Extent& extent = extents_[c];
      extent = {std::min(extent.least, value), std::max(extent.most, value),
                std::max(extent.rounding, std::abs(value - rounded_[first + places_[c]]))};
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
  const size_t count = rows.size() / places_.size();
  check_row_count(before + count);
  examples_.bits.reshape(before + count, places_.size());
  cut_into_rows(packed_.data(), examples_.bits.view().slice(before, count));
  return true;
}

void Collector::refuse_value(std::span<const float> rows, const char* place, size_t number) const {
  for (size_t i = 0;; ++i) {
    const float value = rows[i];
    const bool allowed = options_.binary ? value == 0 || value == 1 : std::isfinite(value);
    if (allowed || std::ranges::count(places_, i % columns_) == 0) continue;
    const std::string cell =
        fmt::format("{} {}, column {}", place, number + i / columns_, i % columns_ + 1);
    if (!std::isfinite(value))
      refuse("{}: {} is not a finite number", cell, std::isnan(value) ? "NaN" : "the value");
    refuse(
        "{}: the value {} is neither 0 nor 1; give --binarize threshold, once or afresh for grey "
        "data, or --drop-columns for labels",
        cell, value);
  }
}

DataFile Collector::finish(const std::string& source) {
  if (examples_.count() == 0) refuse("it has no rows of data");
  if (is_text_ && !options_.layout.guesses && ends_in_totals(examples_.values))
    refuse("its last row is the sum of those above, and so no example: delete it");
  for (size_t c = 0; c < extents_.size(); ++c) {
    // Differences in the last digits of a double are rounding themselves.
    const auto [least, most, rounding] = extents_[c];
    if (most - least > 1e-13 * std::abs(most) && most - least < 50 * rounding) {
      refuse(
          "column {} varies by only {:.3g} around {:.7g}, and seven digits are kept: subtract its "
          "offset, or give --drop-columns",
          places_[c] + 1, most - least, most);
    }
  }
  const std::string account =
      fmt::format("Read {}: {} of {}{}{}", source, counted(rows_taken_ + examples_.count(), "row"),
                  counted(places_.size(), "column"), passed_over_.empty() ? "" : "; passed over ",
                  fmt::join(passed_over_, ", "));
  return {std::move(examples_), std::move(schema_), account};
}

}  // namespace

DataFile read_data_file(const std::string& source, const ReadOptions& options) {
  return in_context(source, [&] {
    Collector rows(options);
    read_rows(source, rows);
    return rows.finish(source);
  });
}

Examples check_rows(std::span<const float> values, size_t width, bool binary) {
  ReadOptions options;
  options.binary = binary;
  Collector rows(options);
  rows.begin({.shape = {width}, .rows = values.size() / width});
  rows.add(values, "row", 1);
  return rows.finish("").rows;
}

}  // namespace helmholtz
