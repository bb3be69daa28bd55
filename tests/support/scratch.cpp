#include "tests/support/scratch.h"

#include "core/host.h"
#include "math/processor.h"

// HDF5 leaks when it gives up on a damaged file.
extern "C" const char* __lsan_default_suppressions() { return "leak:libhdf5"; }

namespace helmholtz {

void InScratch::SetUp() {
  std::string name = fs::temp_directory_path() / "helmholtz-XXXXXX";
  folder_ = mkdtemp(name.data());
  fs::current_path(folder_);
  prepare_processor();
}

void InScratch::TearDown() {
  fs::current_path(folder_.parent_path());
  fs::remove_all(folder_);
}

void OnEachInstructionSet::SetUp() {
  prepare_processor();
  use_instruction_set(GetParam());
}

void OnEachInstructionSet::TearDown() { use_instruction_set(instruction_sets().front()); }

Examples read_examples(const std::string& source, const ReadOptions& options) {
  return read_data_file(source, options).rows;
}

Rows rows_in(const std::string& source, const ReadOptions& options) {
  const Examples examples = read_examples(source, options);
  const Matrix values = examples.binary() ? to_floats(examples.bits) : examples.values;
  Rows rows;
  for (size_t r = 0; r < values.rows(); ++r)
    rows.emplace_back(values[r], values[r] + values.cols());
  return rows;
}

Rows rows_of(const std::string& bytes, const ReadOptions& options) {
  write_file("data", bytes);
  return rows_in("data", options);
}

ReadOptions dropping(const std::string& columns, bool binary) {
  ReadOptions options;
  options.layout.drop_columns = columns;
  options.binary = binary;
  return options;
}

fs::path public_data() {
  const std::string chosen = environment("HELMHOLTZ_DATA");
  const fs::path folder = chosen.empty() ? source_file("../shared/data") : fs::path(chosen);
  return fs::exists(folder) ? folder : "";
}

}  // namespace helmholtz
