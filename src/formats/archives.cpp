// NumPy's .npz and HDF5: files of named arrays.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zip.h>

#include <memory>

#include "core/error.h"
#include "core/text.h"
#include "formats/hdf5.h"
#include "formats/readers.h"

namespace helmholtz {
namespace {

std::string choose_array(std::string wanted, const std::vector<std::string>& names) {
  if (wanted.starts_with('/')) wanted.erase(0, 1);
  if (wanted.empty() && names.size() == 1) return names[0];
  if (std::ranges::count(names, wanted) > 0) return wanted;
  if (names.empty()) refuse("it holds no arrays");
  const auto shown = std::span(names).first(std::min<size_t>(names.size(), 20));
  if (wanted.empty()) refuse("name one of its arrays as FILE:NAME: {}", fmt::join(shown, ", "));
  refuse("it has no array '{}', only {}", excerpt(wanted), fmt::join(shown, ", "));
}

std::unique_ptr<zip_t, void (*)(zip_t*)> open_zip(const Archive& archive) {
  zip_source_t* source =
      archive.bytes.empty()
          ? zip_source_file_create(archive.path.c_str(), 0, -1, nullptr)
          : zip_source_buffer_create(archive.bytes.data(), archive.bytes.size(), 0, nullptr);
  zip_t* zip = zip_open_from_source(source, ZIP_RDONLY, nullptr);
  if (zip == nullptr) {
    zip_source_free(source);
    refuse("the .npz file is truncated or damaged");
  }
  return {zip, zip_discard};
}

}  // namespace

void read_npz(const Archive& archive, RowSink& rows) {
  const auto zip = open_zip(archive);
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(zip.get(), 0); ++i) {
    const char* entry = zip_get_name(zip.get(), zip_uint64_t(i), 0);
    const std::string name = entry != nullptr ? entry : "";
    if (name.ends_with(".npy")) names.push_back(name.substr(0, name.size() - 4));
  }
  if (names.empty()) refuse("it holds no .npy arrays; save a spreadsheet as CSV");
  const std::string entry = choose_array(archive.array, names) + ".npy";
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen(zip.get(), entry.c_str(), 0), zip_fclose);
  if (!file) refuse("the file is damaged: {}", zip_strerror(zip.get()));
  const auto source = [&](char* buffer, size_t size) {
    const zip_int64_t count = zip_fread(file.get(), buffer, size);
    if (count < 0) refuse("the file is damaged: {}", zip_file_strerror(file.get()));
    return size_t(count);
  };
  read_npy(source, rows);
}

void read_hdf5(const Archive& archive, RowSink& rows) {
  const hdf5::Node root = archive.bytes.empty() ? hdf5::Node::open(archive.path)
                                                : hdf5::Node::open_image(archive.bytes);
  std::vector<std::string> names = root.all_datasets();
  if (archive.array.empty() && names.size() > 1) {
    std::erase_if(names, [&](const std::string& name) { return root[name].shape().size() < 2; });
  }
  const bool named = !archive.array.empty() && root.leads_to_dataset(archive.array);
  const hdf5::Node dataset = root[named ? archive.array : choose_array(archive.array, names)];
  dataset.require_filters();
  // MATLAB keeps arrays by columns, so HDF5 sees their axes in reverse.
  const bool reversed = dataset.has_attribute("MATLAB_class");
  std::vector<size_t> shape = dataset.shape();
  if (reversed) std::ranges::reverse(shape);
  begin_array(shape, rows);
  const std::vector<size_t> places = fortran_places(shape);
  const size_t width = places.size();
  // Large blocks, since each read inflates again every chunk that it touches.
  const size_t block = std::min(shape[0], (size_t{1} << 23U) / width);
  std::vector<double> values;
  for (size_t first = 0; first < shape[0]; first += block) {
    const size_t count = std::min(block, shape[0] - first);
    values.resize(count * width);
    dataset.read_slab(reversed ? shape.size() - 1 : 0, first, count, values.data());
    if (reversed) {
      const std::vector<double> by_columns = values;
      for (size_t i = 0; i < values.size(); ++i)
        values[i] = by_columns[places[i % width] * count + i / width];
    }
    rows.add(values, "row", first + 1);
  }
}

}  // namespace helmholtz
