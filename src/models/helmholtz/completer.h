// The missing cells of one row, given its known ones.
#pragma once

#include "models/helmholtz/posterior.h"

namespace helmholtz {

class Completer {
 public:
  explicit Completer(Machine machine);
  Completer(const Completer&) = delete;  // the posterior refers to the machine

  // For each of the `columns`, the probability of each of its bins.
  std::vector<std::vector<double>> chances(const DataRows& row, std::span<const size_t> columns,
                                           Stream& stream);

  // The data's states in `count` independent completions, one a row.
  BitMatrix draw(const DataRows& row, size_t count, Stream& stream);

  // Recognition knows of gaps only in the columns that had some in training. Any others get their
  // likeliest bin.
  BitMatrix for_recognition(const Examples& rows, uint64_t seed);

 private:
  Explanation::Layer completed(const Explanation& explanation, Stream& stream) const;

  Machine machine_;
  Posterior posterior_;
};

}  // namespace helmholtz
