// What a figure is a figure of. Figures are pooled, ranked or differenced only on one basis.
#pragma once

#include <string>

#include "store/run_file.h"

namespace helmholtz {

// What some data is to a run. Only validation data may choose among models.
enum class DataRole { train, valid, test, other };
std::string_view name_of(DataRole role);
DataRole role_named(std::string_view name);

// Each part is text that is equal for equal things.
struct Basis {
  DataRole role = DataRole::other;
  std::string data;    // the rows, as they were read
  std::string space;   // the model's family, and how the rows were binarized or whitened for it
  std::string effort;  // the request: its samples, and any other option, as in 1000-first50

  bool operator==(const Basis&) const = default;

  // The parts that the named figure depends on.
  std::string for_figure(const std::string& name) const;
};

// Those on which its profile was fitted, which may be an ancestor's.
std::string fitted_rows_of(const RunIdentity& run);

// A file's fingerprint, and how it was split if it was.
std::string training_rows_of(const RunIdentity& run);
bool are_rows_of(const std::string& training_rows, const std::string& fingerprint);

inline bool is_test_data(DataRole role) {
  return role == DataRole::test || role == DataRole::other;
}

// For all of one of the run's own splits.
Basis basis_of_split(const RunIdentity& run, DataRole role, const std::string& effort);

// For other data, which may turn out to be one of those.
Basis basis_of_data(const RunIdentity& run, const std::string& fingerprint,
                    const std::string& effort);

}  // namespace helmholtz
