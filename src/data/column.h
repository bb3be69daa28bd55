// One column of a table, as a model of bits sees it.
//
// A cell has a *level*: one of the labels, one of the numbers or, in a real column, an interval.
// Neighbouring levels form *bins*. The model gives the probability of the bin, and the training
// rows' counts that of the level within it:
//
//     p(cell) = p(bin) * weight of its level / weight of its bin  [/ width of its interval]
//
// Numbers beyond all levels belong to the outer bins, with a heavy tail. Any other cell that
// training never saw has the fixed probability `unseen`, and tells the model nothing.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "data/cell_table.h"
#include "math/random.h"

namespace helmholtz {

// A level's weight for each training row that has it. Weights are whole, so the codec is exact.
constexpr uint64_t kWeightOfRow = 100;

struct Column {
  ColumnKind kind = ColumnKind::binary;
  std::vector<std::string> labels;  // as the user wrote them; none for ordinal and real columns
  std::vector<double> values;      // rising if ordered; NaN for a word; the mean within an interval
  std::vector<double> edges;       // of a real column's intervals
  std::vector<uint64_t> is_point;  // for each interval: 1 if its training rows share one value
  std::vector<uint64_t> weights;
  std::vector<uint64_t> bin_starts;  // and the end of the last
  uint64_t smoothing = 0;            // the part of each weight that comes from no row
  double unseen = 0;
  double step = 0;            // to which a real column was rounded, or 0
  bool has_gaps = false;      // in the training rows
  bool gap_is_level = false;  // whose label is empty

  static Column of_bits() {
    return {.labels = {"0", "1"}, .values = {0, 1}, .weights = {1, 1}, .bin_starts = {0, 1, 2}};
  }

  bool operator==(const Column& other) const {
    return labels == other.labels && (!labels.empty() || values == other.values) &&
           std::tie(kind, edges, weights, bin_starts, has_gaps) ==
               std::tie(other.kind, other.edges, other.weights, other.bin_starts, other.has_gaps);
  }

  size_t bins() const { return bin_starts.size() - 1; }
  bool is_ordered() const { return kind >= ColumnKind::ordinal; }
  bool counts() const;  // whether its levels are all the whole numbers of a range
  bool has_only_numbers() const;
  size_t bin_of(size_t level) const;
  std::vector<double> bin_weights() const;
};

constexpr std::array<std::string_view, 4> kKindNames{"binary", "categorical", "ordinal", "real"};
inline std::string_view name_of(ColumnKind kind) { return kKindNames.at(size_t(kind)); }

struct CellReading {
  static constexpr size_t kNone = SIZE_MAX;

  size_t level = kNone;  // none for a gap, and for an unseen label or number
  double log_prob = 0;   // given its bin, in nats
  bool is_gap = false;
  bool is_exact = false;  // whether the level gives the cell back
};

// Finds the levels of a column's cells. The column must outlive it.
class ColumnReader {
 public:
  explicit ColumnReader(const Column& column);

  // It refuses a word in an ordered column.
  CellReading read(const TextCell& cell) const;
  CellReading read_in(const CellColumn& cells, size_t row,
                      const TextCell& cell) const;  // and names its place

 private:
  CellReading read_ordered(double number) const;

  const Column& column_;
  bool counts_;
  bool among_numbers_;
  std::map<double, size_t> by_number_;
  std::map<std::string, size_t, std::less<>> by_word_;
  std::map<std::string, size_t> by_key_;
  std::vector<double>
      log_shares_;  // of each level in its bin; then of the lower and the upper tail
};

// A cell that a model gives. `text` is empty for a plain number, and a gap has neither.
struct OwnedCell {
  std::string text;
  double number;
};

OwnedCell cell_at_level(const Column& column, size_t level);
OwnedCell draw_cell(const Column& column, size_t bin, Stream& stream);

// From the probabilities of the bins: the likeliest label or, in an ordered column, the possible
// value that is nearest to the mean.
OwnedCell best_guess(const Column& column, std::span<const double> of_bins);

}  // namespace helmholtz
