#include "data/array_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <fstream>

#include "core/error.h"
#include "core/limits.h"
#include "core/text.h"
#include "data/sheet.h"
#include "formats/checksum.h"
#include "formats/hdf5.h"
#include "formats/images.h"
#include "formats/table.h"

namespace helmholtz {
namespace {

using NextRows = std::function<Examples()>;

constexpr size_t kLargestSheet = 10'000;  // examples

template <class Take>
void for_each_block(const ArrayPlan& plan, const NextRows& next_rows, const Take& take) {
  for (size_t done = 0; done < plan.rows;) {
    const Examples block = next_rows();
    take(block);
    done += block.count();
  }
}

// One byte for each bit, or four for each real number.
void append_raw(const Examples& block, std::string& bytes) {
  for (size_t r = 0; r < block.count(); ++r) {
    const size_t start = bytes.size();
    if (block.binary()) {
      bytes.append(block.width(), '\0');
      for_each_one(block.bits.view().row(r), [&](size_t c) { bytes[start + c] = 1; });
    } else {
      bytes += bytes_of(block.values.view().row(r));
    }
  }
}

void append_csv(const Examples& block, std::string& text) {
  for (size_t r = 0; r < block.count(); ++r) {
    if (!block.binary()) {
      fmt::format_to(std::back_inserter(text), "{}\n", fmt::join(block.values.view().row(r), ","));
      continue;
    }
    const size_t start = text.size();
    text.append(2 * block.width(), ',').back() = '\n';
    for (size_t c = 0; c < block.width(); ++c)
      text[start + 2 * c] = get_bit(block.bits[r], c) ? '1' : '0';
  }
}

std::string npy_header(const ArrayPlan& plan, std::string_view type) {
  const std::string shape = plan.keeps_image
                                ? fmt::format("{}, {}", plan.image.height, plan.image.width)
                                : std::to_string(plan.width);
  // The data starts at byte 128; 118 bytes of it follow the two that give their number.
  return std::string("\x93NUMPY\1\0\166\0", 10) +
         fmt::format("{:<117}\n",
                     fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}, {}), }}",
                                 type, plan.rows, shape));
}

void write_stream(const fs::path& path, bool npy, const ArrayPlan& plan,
                  const NextRows& next_rows) {
  std::ofstream file(path, std::ios::binary);
  if (npy) file << npy_header(plan, plan.binary ? "|u1" : "<f4");
  if (!npy && !plan.names.empty()) file << format_table({plan.names, {}}, Format::csv);
  std::string bytes;
  size_t unflushed = 0;
  for_each_block(plan, next_rows, [&](const Examples& block) {
    bytes.clear();
    (npy ? append_raw : append_csv)(block, bytes);
    if (!(file << bytes)) fail("{}", std::strerror(errno));
    unflushed += bytes.size();
    if (unflushed < size_t{1} << 24U) return;
    begin_flushing(path);
    unflushed = 0;
  });
  file.close();
  if (!file) fail("{}", std::strerror(errno));
}

template <class T>
void write_hdf5_of(const fs::path& path, const ArrayPlan& plan, const T* values) {
  hdf5::write(path, [&](const hdf5::Node& root) {
    const hdf5::Node rows = root.add_scale("example", plan.rows);
    const hdf5::Node columns = plan.names.empty() ? root.add_scale("column", plan.width)
                                                  : root.add_scale("column", plan.names);
    root.add_array(plan.name, values, {&rows, &columns});
  });
}

void write_hdf5(const fs::path& path, const ArrayPlan& plan, const NextRows& next_rows) {
  require_memory(double(plan.rows) * double(plan.width) * (plan.binary ? 3 : 12),
                 "an HDF5 file of this size (.npy needs none)");
  std::string bytes;
  for_each_block(plan, next_rows, [&](const Examples& block) { append_raw(block, bytes); });
  if (plan.binary) return write_hdf5_of(path, plan, reinterpret_cast<const uint8_t*>(bytes.data()));
  write_hdf5_of(path, plan, reinterpret_cast<const float*>(bytes.data()));
}

void write_sheet(const fs::path& path, const ArrayPlan& plan, const NextRows& next_rows) {
  if (plan.rows > kLargestSheet)
    refuse("a PNG sheet holds at most {} examples, not {}", kLargestSheet, plan.rows);
  Matrix all;
  for_each_block(plan, next_rows, [&](const Examples& block) {
    all.append(block.binary() ? to_floats(block.bits) : block.values);
  });
  write_file(path, encode_png(draw_sheet(all, plan.image, Shading::by_range)));
}

std::string format_of(const fs::path& path) { return lower_case(path.extension().string()); }

}  // namespace

void check_output(const fs::path& path, const std::vector<fs::path>& inputs) {
  std::error_code ignored;
  for (const fs::path& input : inputs) {
    if (fs::equivalent(path, input, ignored))
      refuse("--out {} would replace its own input, or part of the run", path.string());
  }
  if (fs::exists(path) && !fs::is_regular_file(path))
    refuse("--out {} is not a plain file", path.string());
  const std::string name = path.filename();
  if (name == "run.h5" || name == "run.previous.h5" || name == "study.h5") {
    refuse("--out: the name {} is kept for runs and studies", name);
  }
  const fs::path folder = fs::absolute(path).parent_path();
  if (!fs::is_directory(folder)) refuse("--out: there is no folder {}", folder.string());
}

void check_array_format(const fs::path& path) {
  const std::string format = format_of(path);
  if (format != ".npy" && format != ".csv" && format != ".h5" && format != ".png") {
    refuse("--out {}: the name must end in .npy, .csv, .h5 or .png", path.string());
  }
}

void write_array(const fs::path& path, const ArrayPlan& plan, const NextRows& next_rows) {
  const std::string format = format_of(path);
  replace_file(path, [&](const fs::path& temporary) {
    if (format == ".h5") return write_hdf5(temporary, plan, next_rows);
    if (format == ".png") return write_sheet(temporary, plan, next_rows);
    write_stream(temporary, format == ".npy", plan, next_rows);
  });
}

void write_doubles(const fs::path& path, const ArrayPlan& plan, std::span<const double> values) {
  const std::string format = format_of(path);
  if (format == ".png" || plan.binary) {
    Examples all = plan.binary ? Examples{.bits = BitMatrix(plan.rows, plan.width)}
                               : Examples{.values = Matrix(plan.rows, plan.width)};
    for (size_t i = 0; i < values.size(); ++i) {
      if (plan.binary) set_bit(all.bits[i / plan.width], i % plan.width, values[i] == 1);
      if (!plan.binary)
        all.values[i / plan.width][i % plan.width] = std::isnan(values[i]) ? 0 : float(values[i]);
    }
    return write_array(path, plan, [&] { return all; });
  }
  replace_file(path, [&](const fs::path& temporary) {
    if (format == ".h5") return write_hdf5_of(temporary, plan, values.data());
    write_file(temporary, npy_header(plan, "<f8") + std::string(bytes_of(values)));
  });
}

}  // namespace helmholtz
