// Measured numbers with their names and units, alone and over the course of a run.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace helmholtz {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

struct Figure {
  std::string name;
  std::string unit;  // empty for a count or a pure number
  double value = 0;

  std::string key() const { return unit.empty() ? name : name + "_" + unit; }
};

Figure figure_from_key(std::string_view key, double value);

using Figures = std::vector<Figure>;

// By name or by key; null or NaN where there is none.
const Figure* find_figure(const Figures& figures, std::string_view name);
double value_of(const Figures& figures, std::string_view name);

enum class Better { higher, lower, neither };

// What a figure means for comparing models.
struct FigureKind {
  Better better = Better::neither;
  bool depends_on_effort = false;  // on the number of samples, and not only in its noise
  bool depends_on_space = true;    // on how the data was binarized or whitened

  // Lower is better for the result.
  double as_cost(double value) const { return better == Better::higher ? -value : value; }
};

// One row for each evaluation.
struct History {
  struct Column {
    std::string name;
    std::string unit;
    std::vector<double> values;
  };
  std::vector<uint64_t> steps;
  std::vector<Column> columns;

  void append(uint64_t step, const Figures& figures);
  void drop_last();
  Figures row(size_t index) const;
  const Column* find(std::string_view name) const;
};

// Running sums of several quantities over examples. It is a flat list of numbers so that ranks can
// exchange it and checkpoints can hold it.
struct Tally {
  std::vector<double> sums;  // the count, then the sum and the sum of squares of each quantity

  explicit Tally(size_t quantities = 0) : sums(1 + 2 * quantities) {}
  void add_example(std::span<const double> quantities);
  void merge(std::span<const double> other_sums);
  double count() const { return sums[0]; }
  double mean(size_t quantity) const { return sums[1 + 2 * quantity] / count(); }
  double standard_error(size_t quantity) const;
};

// How far an evaluation has come, in blocks that are always added in order.
struct PartialTally {
  uint64_t blocks = 0;
  Tally tally{0};
  uint64_t block_rows = 0;  // examples in each; 0 where a file did not say
};

}  // namespace helmholtz
