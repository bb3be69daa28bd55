// Rows of numbers as .npy, .csv, .h5 or a PNG sheet, whichever the name ends in.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/examples.h"
#include "formats/files.h"

namespace helmholtz {

struct ArrayPlan {
  std::string name;  // of the dataset in an HDF5 file
  size_t rows = 0;
  size_t width = 0;
  bool binary = false;
  ImageShape image = {};                // for a sheet
  bool keeps_image = false;             // whether an .npy file has three axes
  std::vector<std::string> names = {};  // of the columns, for a .csv or .h5 file
};

// Refuses, before any work is done, an output that is not a plain file, or is one of the `inputs`,
// a run or a study.
void check_output(const fs::path& path, const std::vector<fs::path>& inputs);
void check_array_format(const fs::path& path);

// `next_rows` is called until it has given them all. Only HDF5 files and sheets are built in
// memory.
void write_array(const fs::path& path, const ArrayPlan& plan,
                 const std::function<Examples()>& next_rows);

// The same at full precision, for values that are in memory.
void write_doubles(const fs::path& path, const ArrayPlan& plan, std::span<const double> values);

}  // namespace helmholtz
