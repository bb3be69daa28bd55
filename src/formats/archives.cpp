// NumPy's .npz and HDF5: files of named arrays.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zip.h>

#include <array>
#include <map>
#include <memory>
#include <set>

#include "core/error.h"
#include "core/text.h"
#include "formats/hdf5.h"
#include "formats/readers.h"
#include "formats/sparse_rows.h"

namespace helmholtz {
namespace {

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

ByteSource open_npy(zip_t* zip, const std::string& name) {
  zip_file_t* opened = zip_fopen(zip, (name + ".npy").c_str(), 0);
  if (opened == nullptr) refuse("the file is damaged: {}", zip_strerror(zip));
  return [file = std::shared_ptr<zip_file_t>(opened, zip_fclose)](char* buffer, size_t size) {
    const zip_int64_t count = zip_fread(file.get(), buffer, size);
    if (count < 0) refuse("the file is damaged: {}", zip_file_strerror(file.get()));
    return size_t(count);
  };
}

// As SciPy saves one: the arrays data and shape, with indices and indptr or with row and col. Their
// names may share a `prefix`.
void read_sparse_npz(zip_t* zip, const std::set<std::string>& entries, const std::string& prefix,
                     RowSink& rows) {
  const auto list = [&](const char* part) {
    const ByteSource source = open_npy(zip, prefix + part);
    return read_raw_list(read_npy_header(source), source);
  };
  std::string format = entries.contains(prefix + "indptr") ? "csr" : "coo";
  if (entries.contains(prefix + "format")) {
    const ByteSource source = open_npy(zip, prefix + "format");
    read_npy_header(source);
    format = read_all(source);
    std::erase(format, '\0');
  }
  if (format != "csr" && format != "csc" && format != "coo")
    refuse("its sparse matrix is of the format '{}'; save matrix.tocsr() instead", excerpt(format));
  const std::vector<double> shape = list("shape");
  const std::vector<double> values = list("data");
  if (shape.size() != 2) refuse("its sparse array needs two axes, the first for the examples");
  std::vector<SparseEntry> found;
  if (format == "coo") {
    const std::array places{list("row"), list("col")};
    if (places[0].size() != values.size() || places[1].size() != values.size())
      refuse("the file is damaged: its lists differ in length");
    for (size_t i = 0; i < values.size(); ++i)
      found.push_back({as_index(places[0][i]), as_index(places[1][i]), values[i]});
  } else {
    const std::vector<double> starts = list("indptr");
    if (starts.size() != as_index(shape[format == "csr" ? 0 : 1]) + 1)
      refuse("the file is damaged: its lists do not fit its shape");
    found = compressed_entries(starts, list("indices"), values);
  }
  if (format == "csc") transpose(found);
  add_sparse_rows({.shape = {as_index(shape[1])}, .rows = as_index(shape[0])}, std::move(found),
                  rows);
}

}  // namespace

std::string choose_array(std::string wanted, const std::vector<std::string>& names) {
  if (wanted.starts_with('/')) wanted.erase(0, 1);
  if (wanted.empty() && names.size() == 1) return names[0];
  if (std::ranges::count(names, wanted) > 0) return wanted;
  if (names.empty()) refuse("it holds no arrays");
  const auto shown = std::span(names).first(std::min<size_t>(names.size(), 20));
  if (wanted.empty()) refuse("name one of its arrays as FILE:NAME: {}", fmt::join(shown, ", "));
  refuse("it has no array '{}', only {}", excerpt(wanted), fmt::join(shown, ", "));
}

void read_npz(const Archive& archive, RowSink& rows) {
  const auto zip = open_zip(archive);
  std::set<std::string> entries;
  for (zip_int64_t i = 0; i < zip_get_num_entries(zip.get(), 0); ++i) {
    const char* entry = zip_get_name(zip.get(), zip_uint64_t(i), 0);
    const std::string name = entry != nullptr ? entry : "";
    if (name.starts_with("xl/") || name == "content.xml") refuse_spreadsheet();
    if (name.ends_with(".npy")) entries.insert(name.substr(0, name.size() - 4));
  }
  if (entries.empty()) refuse("it holds no .npy arrays; unzip it");
  std::set<std::string> names = entries;
  std::map<std::string, std::string> prefixes;  // of the sparse matrices, by their names
  for (const std::string& entry : entries) {
    if (!entry.ends_with("shape")) continue;
    const std::string prefix = entry.substr(0, entry.size() - 5);
    const auto has = [&](const char* part) { return entries.contains(prefix + part); };
    if (!has("data") || !(has("indptr") || has("row") || has("format"))) continue;
    for (const char* part :
         {"shape", "data", "indices", "indptr", "row", "col", "offsets", "format", "_is_array"})
      names.erase(prefix + part);
    prefixes[prefix.empty() ? "matrix" : prefix.substr(0, prefix.find_last_not_of("_./") + 1)] =
        prefix;
  }
  for (const auto& [name, prefix] : prefixes) names.insert(name);
  const std::string chosen = choose_array(archive.array, {names.begin(), names.end()});
  if (prefixes.contains(chosen)) return read_sparse_npz(zip.get(), entries, prefixes[chosen], rows);
  const ByteSource source = open_npy(zip.get(), chosen);
  read_raw(read_npy_header(source), source, rows);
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
