#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "core/error.h"
#include "data/data_file.h"
#include "formats/files.h"

namespace helmholtz {

// Runs a test inside an empty folder of its own.
class InScratch : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

 private:
  fs::path folder_;
};

// Runs a test once on each instruction set that the machine has.
class OnEachInstructionSet : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;
};

inline auto refuses(const std::string& words) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(words));
}

inline fs::path source_file(const std::string& name) { return fs::path(SOURCE_FOLDER) / name; }

// Copies the small files that each once gave a wrong answer into the test's folder.
inline void copy_fault_inputs() { fs::copy(source_file("tests/fixtures/faults"), "."); }

using Rows = std::vector<std::vector<float>>;

// What a file holds, read as training data unless the options have a schema.
Examples read_examples(const std::string& source, const ReadOptions& options = {});
Rows rows_in(const std::string& source, const ReadOptions& options = {});
Rows rows_of(const std::string& bytes,
             const ReadOptions& options = {});  // by way of the file "data"
ReadOptions dropping(const std::string& columns, bool binary = false);

// The public data sets, which are not part of the project. Empty if they are not there.
fs::path public_data();

}  // namespace helmholtz
