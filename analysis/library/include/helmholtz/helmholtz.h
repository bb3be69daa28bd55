// The helmholtz library: it opens a trained run, and scores, recognizes and samples rows that a
// program holds in memory. It needs no MPI. Every function gives what the command of the same
// purpose gives, and throws std::runtime_error, with that command's message, where the command
// would refuse.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace helmholtz {

// Rows of numbers, one after another.
struct RowMatrix {
  std::size_t columns = 0;
  std::vector<float> values;

  std::size_t rows() const { return columns == 0 ? 0 : values.size() / columns; }
  float at(std::size_t row, std::size_t column) const { return values.at(row * columns + column); }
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

  RowMatrix sample(std::size_t count, std::uint64_t seed = 1) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace helmholtz
