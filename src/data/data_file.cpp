#include "data/data_file.h"

#include <fmt/ranges.h>

#include <cmath>
#include <limits>

#include "core/error.h"
#include "core/limits.h"
#include "core/text.h"
#include "data/table_reading.h"
#include "formats/readers.h"
#include "formats/text_cells.h"
#include "math/packing.h"

namespace helmholtz {
namespace {

void check_row_count(size_t rows) {
  if (rows > kMaxRows) refuse("its {} rows are over the limit of {}", rows, kMaxRows);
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
  void add(std::span<const TextCell> row, size_t line) override;
  bool wants_spelling() const override { return keeps_cells_; }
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
  void keep_cells();
  bool took_as_cells(const auto& rows, const char* place, size_t number);
  void add_cells(const auto& cell_at, const char* place, size_t number);
  void settle_cells();
  [[noreturn]] void refuse_cell(const TextCell& cell, const char* place, size_t number,
                                size_t column) const;
  bool store(ConstView rows);
  template <class T>
  bool store_bits(std::span<const T> rows);
  [[noreturn]] void refuse_value(std::span<const float> rows, const char* place,
                                 size_t number) const;

  const ReadOptions& options_;
  FileHead head_;
  Schema schema_;
  size_t columns_ = 0;  // in the file
  ColumnPlaces places_;
  bool is_text_ = false;
  bool as_they_come_ = true;
  std::vector<Extent> extents_;  // for each of the places
  std::vector<float> rounded_;
  std::vector<float> chosen_;
  std::vector<Word> packed_;
  std::vector<double> numbers_;
  Examples examples_;
  bool keeps_cells_ = false;  // in place of the examples
  CellTable cells_;
  size_t cells_stored_ = 0;
  size_t rows_taken_ = 0;  // by `take_block`
  std::vector<std::string> passed_over_;
};

std::vector<bool> Collector::begin(const FileHead& head) {
  check_row_count(head.rows);
  head_ = head;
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
  const bool doubtful =
      options_.schema == nullptr && has_doubtful_ids(schema_, head, options_.layout);
  if (doubtful && options_.leeway != Leeway::anything) refuse_doubtful_ids(head);
  if (doubtful || options_.always_cells) keep_cells();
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
    passed_over((c == 0 && has_index ? "the index in " : "") + title_of_column(head, c));
    ++named;
  }
  if (unused > kMostNamed) passed_over(counted(unused - kMostNamed, "more column"));
}

// The rows so far were bits.
void Collector::keep_cells() {
  const bool has_index = !schema_.columns.empty() && schema_.columns[0].use == Schema::Use::index;
  cells_ = empty_table(head_, places_, options_.kinds, has_index);
  for (; cells_.rows < examples_.count(); ++cells_.rows)
    for_each_one(examples_.bits.view().row(cells_.rows), [&](size_t c) {
      cells_.columns[c].add(cells_.rows, {"", 1}, 0);
    });
  examples_.bits = {};
  keeps_cells_ = true;
}

void Collector::add_cells(const auto& cell_at, const char* place, size_t number) {
  for (size_t c = 0; c < places_.size(); ++c) {
    const TextCell cell = cell_at(places_[c]);
    const bool allowed = options_.leeway == Leeway::anything
                             ? !std::isinf(cell.number)
                             : cell.number == 0 || cell.number == 1 || is_gap(cell, true);
    if (!allowed) refuse_cell(cell, place, number, places_[c]);
    cells_.columns[c].add(cells_.rows, cell, number);
    if (cell.number != 0 && ++cells_stored_ % (1U << 22U) == 0)
      require_memory(24 * double(cells_stored_), "reading it");
  }
  check_row_count(++cells_.rows);
}

bool Collector::took_as_cells(const auto& rows, const char* place, size_t number) {
  for (size_t first = 0; first < rows.size() && options_.leeway != Leeway::none && !keeps_cells_;
       first += columns_) {
    const auto is_bit = [&](size_t column) {
      return rows[first + column] == 0 || rows[first + column] == 1;
    };
    if (!std::ranges::all_of(places_, is_bit)) keep_cells();
  }
  for (size_t first = 0; first < rows.size() && keeps_cells_; first += columns_)
    add_cells(
        [&](size_t column) {
          return TextCell{"", as_typed(rows[first + column])};
        },
        place, number + first / columns_);
  return keeps_cells_;
}

void Collector::add(std::span<const TextCell> row, size_t line) {
  const auto is_odd = [&](size_t column) { return std::isnan(row[column].number); };
  const auto odd = std::ranges::find_if(places_, is_odd);
  if (odd != places_.end() && options_.leeway == Leeway::none)
    refuse_cell(row[*odd], "line", line, *odd);
  const auto is_bit = [&](size_t column) {
    return row[column].number == 0 || row[column].number == 1;
  };
  if (!keeps_cells_ && options_.leeway != Leeway::none && !std::ranges::all_of(places_, is_bit))
    keep_cells();
  if (keeps_cells_) return add_cells([&](size_t column) { return row[column]; }, "line", line);
  numbers_.resize(row.size());
  std::ranges::transform(row, numbers_.begin(), &TextCell::number);
  add(std::span<const double>(numbers_), "line", line);
}

void Collector::add(std::span<const uint8_t> rows, const char* place, size_t number) {
  if (!keeps_cells_ && options_.binary && as_they_come_ && !options_.take_block && store_bits(rows))
    return;
  rounded_.assign(rows.begin(), rows.end());
  add(rounded_, place, number);
}

void Collector::add(std::span<const float> rows, const char* place, size_t number) {
  if (!keeps_cells_ && options_.binary && as_they_come_ && !options_.take_block && store_bits(rows))
    return;
  if (took_as_cells(rows, place, number)) return;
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
  if (took_as_cells(rows, place, number)) return;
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
    if (!allowed && std::ranges::count(places_, i % columns_) > 0)
      refuse_cell({"", as_typed(value)}, place, number + i / columns_, i % columns_);
  }
}

void Collector::refuse_cell(const TextCell& cell, const char* place, size_t number,
                            size_t column) const {
  const bool has_name = !head_.names.empty() && !head_.names[column].empty();
  const std::string where =
      fmt::format("{} {}, column {}{}", place, number, column + 1,
                  has_name ? fmt::format(" ('{}')", excerpt(head_.names[column])) : "");
  if (std::isfinite(cell.number))
    refuse("{}: the value {} is neither 0 nor 1, as all of the training data was", where,
           cell.number);
  if (std::isinf(cell.number)) refuse("{}: the value is not a finite number", where);
  std::string cause =
      fmt::format("'{}' is {}", excerpt(cell.text),
                  is_missing(cell.text) ? "a missing or infinite value" : "not a plain number");
  if (cell.text.empty())
    cause = std::string_view(place) == "line" ? "the cell is empty" : "NaN is not a finite number";
  refuse("{}: {}{}", where, cause,
         options_.binary ? ""
                         : ". The energy model and --binarize take only numbers: leave the column "
                           "out with --drop-columns, "
                           "or use the Helmholtz machine without --binarize, which takes "
                           "categories and gaps, and whose 'impute' fills them");
}

// A table that turns out to be bits beside its ids is taken as bits.
void Collector::settle_cells() {
  const SettledTable settled = settle_table(cells_, schema_);
  std::ranges::copy(settled.left_out, std::back_inserter(passed_over_));
  places_ = kept_places(schema_);
  if (examples_.image.height * examples_.image.width != places_.size()) examples_.image = {};
  if (!settled.is_bits) return;
  examples_.bits = BitMatrix(cells_.rows, places_.size());
  for (size_t c = 0; c < places_.size(); ++c)
    cells_.columns[c].for_each(cells_.rows, [&](size_t row, const TextCell& cell) {
      set_bit(examples_.bits[row], c, cell.number == 1);
    });
  cells_ = {};
}

DataFile Collector::finish(const std::string& source) {
  if (examples_.count() + cells_.rows == 0) refuse("it has no rows of data");
  if (is_text_ && !options_.layout.guesses) {
    refuse_totals_in(examples_.values);
    refuse_totals_in(cells_);
  }
  if (keeps_cells_ && options_.schema == nullptr && options_.leeway == Leeway::anything)
    settle_cells();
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
      fmt::format("Read {}: {} of {}{}{}", source,
                  counted(rows_taken_ + examples_.count() + cells_.rows, "row"),
                  counted(places_.size(), "column"), passed_over_.empty() ? "" : "; passed over ",
                  fmt::join(passed_over_, ", "));
  return {std::move(examples_), std::move(schema_), account,
          std::move(cells_),    std::move(head_),   std::move(places_)};
}

}  // namespace

DataFile read_data_file(const std::string& source, const ReadOptions& options) {
  return in_context(source, [&] {
    Collector rows(options);
    if (options.text != nullptr) {
      TextKeeper keeper(rows, *options.text);
      read_rows(source, keeper);
    } else {
      read_rows(source, rows);
    }
    DataFile file = rows.finish(source);
    if (options.coding != nullptr && file.has_cells())
      file.account += unseen_in_words(*options.coding, file.cells);
    return file;
  });
}

DataFile check_rows(size_t width, const ReadOptions& options,
                    const std::function<void(RowSink&)>& add) {
  Collector rows(options);
  rows.begin({.shape = {width}});
  add(rows);
  return rows.finish("");
}

}  // namespace helmholtz
