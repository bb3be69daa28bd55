// The helmholtz library: it opens a trained run, and scores, recognizes, imputes and samples rows
// that a program holds in memory. It needs no MPI. Every function gives what the command of the
// same purpose gives, and throws std::runtime_error, with that command's message, where the command
// would refuse.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace helmholtz {

// Rows of numbers, one after another. NaN is a gap.
struct RowMatrix {
  std::size_t columns = 0;
  std::vector<float> values;

  std::size_t rows() const { return columns == 0 ? 0 : values.size() / columns; }
  float at(std::size_t row, std::size_t column) const { return values.at(row * columns + column); }
};

// Rows of cells as a CSV file has them: labels, numbers, and "" or "NA" for a gap.
struct TextRows {
  std::size_t columns = 0;
  std::vector<std::string> cells;

  std::size_t rows() const { return columns == 0 ? 0 : cells.size() / columns; }
  const std::string& at(std::size_t row, std::size_t column) const {
    return cells.at(row * columns + column);
  }
};

// A trained model of any family. Copies share it, and several threads may use it at once.
//
// Rows are given in the data's own units, with the columns that the model kept. They are binarized
// or whitened as the training rows were. `samples` of 0 stands for the command's default.
class __attribute__((visibility("default"))) Run {
 public:
  // `path` is a run's folder, its run.h5 or a snapshot. Only one thread may open runs at a time.
  static Run open(const std::string& path, bool last_parameters = false);

  std::string family() const;  // as --model names it
  std::size_t columns() const;
  std::vector<std::string> column_names() const;  // none if the training file had none
  std::vector<std::size_t> layer_widths() const;  // of the hidden layers, from the data upward

  // Of each row, in nats. `samples` counts importance samples for each row, or annealed chains in
  // all.
  std::vector<float> log_likelihoods(const RowMatrix& rows, std::size_t samples = 0) const;

  // Of the units of a hidden layer, counting from 1.
  RowMatrix activities(const RowMatrix& rows, std::size_t layer = 1, std::size_t samples = 0) const;

  // Any --output of `helmholtz recognize`.
  RowMatrix recognize(const RowMatrix& rows, const std::string& output,
                      std::size_t samples = 0) const;

  // It throws for a model that has words among its labels.
  RowMatrix sample(std::size_t count, std::uint64_t seed = 1) const;

  // The rest is for a Helmholtz machine, and also serves tables that have words.

  std::vector<float> score_cells(const TextRows& rows,
                                 std::size_t samples = 0) const;  // as log_likelihoods

  // With 0 `draws`, the rows with a best guess in each gap. Otherwise all rows that many times
  // over, each time filled at random.
  TextRows impute_cells(const TextRows& rows, std::size_t draws = 0, std::uint64_t seed = 1) const;
  RowMatrix impute(const RowMatrix& rows, std::size_t draws = 0, std::uint64_t seed = 1) const;

  // `given` has values by their columns' names, and may be empty.
  TextRows sample_cells(std::size_t count, const std::map<std::string, std::string>& given,
                        std::uint64_t seed = 1) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace helmholtz
