#include "formats/hdf5.h"

#include <hdf5.h>
#include <hdf5_hl.h>

#include <array>
#include <cstring>
#include <numeric>

#include "core/error.h"
#include "core/limits.h"
#include "core/text.h"

namespace helmholtz::hdf5 {
namespace {

void start_library() {
  static const bool kStarted = [] {
    H5dont_atexit();  // after a full disk, its exit handler would crash
    return H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr) >= 0;
  }();
  static_cast<void>(kStarted);
}

// The deepest entry of the error stack, or only the system's words if it quotes them.
std::string cause() {
  std::string words = "HDF5 gave no reason";
  const auto first = [](unsigned depth, const H5E_error2_t* entry, void* out) {
    if (depth == 0) *static_cast<std::string*>(out) = entry->desc;
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, first, &words);
  constexpr std::string_view kQuote = "error message = '";
  const size_t quoted = words.find(kQuote);
  if (quoted == std::string::npos) return words;
  words.erase(0, quoted + kQuote.size());
  words = words.substr(0, words.find('\''));
  throw_if_transient(words, "an HDF5 file");  // which is no sign of damage
  return words;
}

template <class Status>
Status read_ok(Status status) {
  if (status < 0) refuse("{}", cause());
  return status;
}

void write_ok(int64_t status) {
  if (status >= 0) return;
  throw_if_transient(std::strerror(errno), "an HDF5 file");  // not every message quotes the system
  fail("{}", cause());
}

// A Node closes any kind of identifier, so it also serves for types, spaces and property lists.
Node reading(hid_t id) { return {id, false}; }
Node writing(hid_t id) { return {id, true}; }

Node file_access() {
  start_library();
  Node access = writing(H5Pcreate(H5P_FILE_ACCESS));
  write_ok(H5Pset_file_locking(access.id(), false, true));  // some file systems have no locks
  return access;
}

Node making_groups() {
  Node links = writing(H5Pcreate(H5P_LINK_CREATE));
  write_ok(H5Pset_create_intermediate_group(links.id(), 1));
  return links;
}

// Times would only make files larger.
Node timeless(hid_t kind) {
  Node creation = writing(H5Pcreate(kind));
  write_ok(H5Pset_obj_track_times(creation.id(), false));
  return creation;
}

template <class T>
hid_t type_of() {
  if constexpr (std::is_same_v<T, float>) return H5T_NATIVE_FLOAT;
  if constexpr (std::is_same_v<T, double>) return H5T_NATIVE_DOUBLE;
  return sizeof(T) == 1 ? H5T_NATIVE_UINT8 : H5T_NATIVE_INT64;
}

// Only strings of a fixed size are covered by checksums.
Node text_type(size_t size) {
  Node type = writing(H5Tcopy(H5T_C_S1));
  write_ok(H5Tset_size(type.id(), std::max<size_t>(size, 1)));
  write_ok(H5Tset_cset(type.id(), H5T_CSET_UTF8));
  write_ok(H5Tset_strpad(type.id(), H5T_STR_NULLPAD));
  return type;
}

void set_attribute(hid_t node, const std::string& name, hid_t type, const void* value) {
  const Node space = writing(H5Screate(H5S_SCALAR));
  const Node attribute =
      writing(H5Acreate2(node, name.c_str(), type, space.id(), H5P_DEFAULT, H5P_DEFAULT));
  write_ok(H5Awrite(attribute.id(), type, value));
}

Node open_attribute(hid_t node, const std::string& name) {
  Node attribute = reading(H5Aopen(node, name.c_str(), H5P_DEFAULT));
  const Node space = reading(H5Aget_space(attribute.id()));
  if (H5Sget_simple_extent_npoints(space.id()) != 1) refuse("'{}' is not a single value", name);
  return attribute;
}

template <class T>
T read_attribute(hid_t node, const std::string& name) {
  T value{};
  read_ok(H5Aread(open_attribute(node, name).id(), type_of<T>(), &value));
  return value;
}

// Null `values` leave it unwritten.
Node add_dataset(hid_t parent, const std::string& path, hid_t type,
                 const std::vector<hsize_t>& shape, const void* values) {
  const Node space = writing(H5Screate_simple(int(shape.size()), shape.data(), nullptr));
  const Node creation = timeless(H5P_DATASET_CREATE);
  const hsize_t count = std::reduce(shape.begin(), shape.end(), hsize_t{1}, std::multiplies());
  if (shape.empty()) {
    write_ok(H5Pset_layout(creation.id(), H5D_COMPACT));  // inside the header and its checksum
  } else if (count > 0 && values != nullptr && H5Tis_variable_str(type) == 0) {
    std::vector<hsize_t> chunk = shape;
    chunk[0] = std::clamp<hsize_t>((hsize_t{1} << 22U) / (count / shape[0]), 1, shape[0]);
    write_ok(H5Pset_chunk(creation.id(), int(chunk.size()), chunk.data()));
    write_ok(H5Pset_fletcher32(creation.id()));
  }
  Node dataset = writing(H5Dcreate2(parent, path.c_str(), type, space.id(), making_groups().id(),
                                    creation.id(), H5P_DEFAULT));
  if (count > 0 && values != nullptr) {
    write_ok(H5Dwrite(dataset.id(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
  }
  return dataset;
}

Node add_with_scales(hid_t parent, const std::string& path, hid_t type, const void* values,
                     const std::vector<const Node*>& scales) {
  std::vector<hsize_t> shape(scales.size());
  std::ranges::transform(scales, shape.begin(),
                         [](const Node* scale) { return scale->shape()[0]; });
  Node dataset = add_dataset(parent, path, type, shape, values);
  for (unsigned axis = 0; axis < scales.size(); ++axis) {
    write_ok(H5DSattach_scale(dataset.id(), scales[axis]->id(), axis));
  }
  return dataset;
}

Node as_scale(Node dataset, const std::string& name) {
  write_ok(H5DSset_scale(dataset.id(), name.c_str()));
  return dataset;
}

template <class Info>
herr_t collect_name(hid_t /*parent*/, const char* name, const Info* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

}  // namespace

Node::Node(int64_t id, bool writing) : id_(id) {
  if (writing) write_ok(id);
  read_ok(id);
}
Node::Node(Node&& other) noexcept : id_(other.release()) {}
Node::~Node() {
  if (id_ >= 0) H5Idec_ref(id_);
}

Node Node::open(const fs::path& path) {
  return reading(H5Fopen(path.c_str(), H5F_ACC_RDONLY, file_access().id()));
}

void Node::reopen(const fs::path& path) {
  if (id_ >= 0) H5Idec_ref(release());
  id_ = open(path).release();
}

Node Node::open_image(std::string_view bytes) {
  start_library();
  if (bytes.empty()) refuse("the file is empty");
  // Without flags the library copies the image and leaves ours alone.
  return reading(H5LTopen_file_image(const_cast<char*>(bytes.data()), bytes.size(), 0));
}

void write(const fs::path& path, const std::function<void(const Node&)>& fill) {
  const Node access = file_access();
  write_ok(H5Pset_libver_bounds(access.id(), H5F_LIBVER_V110, H5F_LIBVER_V110));
  write_ok(H5Pset_fapl_core(access.id(), size_t{1} << 16U, true));
  Node root =
      writing(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, timeless(H5P_FILE_CREATE).id(), access.id()));
  fill(root);
  write_ok(H5Fclose(root.release()));
}

bool has_signature(std::string_view head) {
  for (size_t at = 0; at < head.size(); at = std::max<size_t>(2 * at, 512)) {
    if (head.substr(at).starts_with("\x89HDF\r\n\x1A\n")) return true;
  }
  return false;
}

bool is_file(const fs::path& path) {
  start_library();
  return path.extension() == ".h5" || (fs::is_regular_file(path) && H5Fis_hdf5(path.c_str()) > 0);
}

bool Node::has(const std::string& name) const {
  return read_ok(H5Lexists(id_, name.c_str(), H5P_DEFAULT)) > 0;
}

Node Node::operator[](const std::string& path) const {
  return reading(H5Oopen(id_, path.c_str(), H5P_DEFAULT));
}

std::vector<std::string> Node::children() const {
  std::vector<std::string> names;
  read_ok(
      H5Literate(id_, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect_name<H5L_info_t>, &names));
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> Node::all_datasets() const {
  std::vector<std::string> names;
  read_ok(H5Lvisit(id_, H5_INDEX_NAME, H5_ITER_INC, collect_name<H5L_info_t>, &names));
  std::erase_if(names, [&](const std::string& name) {
    H5L_info_t link{};
    read_ok(H5Lget_info(id_, name.c_str(), &link, H5P_DEFAULT));
    if (link.type == H5L_TYPE_SOFT) return true;
    if (link.type != H5L_TYPE_HARD && H5Oexists_by_name(id_, name.c_str(), H5P_DEFAULT) <= 0)
      return true;
    const Node child = (*this)[name];
    return H5Iget_type(child.id_) != H5I_DATASET || H5DSis_scale(child.id_) > 0;
  });
  return names;
}

bool Node::leads_to_dataset(const std::string& path) const {
  const hid_t child = H5Oopen(id_, path.c_str(), H5P_DEFAULT);
  return child >= 0 && H5Iget_type(reading(child).id_) == H5I_DATASET;
}

bool Node::has_attribute(const std::string& name) const {
  return read_ok(H5Aexists(id_, name.c_str())) > 0;
}

std::vector<std::string> Node::attributes() const {
  std::vector<std::string> names;
  read_ok(
      H5Aiterate2(id_, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect_name<H5A_info_t>, &names));
  std::ranges::sort(names);
  return names;
}

std::string Node::text(const std::string& attribute) const {
  const Node opened = open_attribute(id_, attribute);
  const Node type = reading(H5Aget_type(opened.id_));
  if (H5Tis_variable_str(type.id_) > 0) {  // as h5py writes them
    char* characters = nullptr;
    read_ok(H5Aread(opened.id_, type.id_, static_cast<void*>(&characters)));
    std::string text = characters != nullptr ? characters : "";
    H5free_memory(characters);
    return text;
  }
  std::string text(H5Tget_size(type.id_), '\0');
  read_ok(H5Aread(opened.id_, type.id_, text.data()));
  return text.substr(0, text.find('\0'));
}

int64_t Node::integer(const std::string& attribute) const {
  return read_attribute<int64_t>(id_, attribute);
}

double Node::number(const std::string& attribute) const {
  return read_attribute<double>(id_, attribute);
}

std::vector<size_t> Node::shape() const {
  const Node space = reading(H5Dget_space(id_));
  std::vector<hsize_t> sizes(size_t(read_ok(H5Sget_simple_extent_ndims(space.id_))));
  read_ok(H5Sget_simple_extent_dims(space.id_, sizes.data(), nullptr));
  return {sizes.begin(), sizes.end()};
}

template <class T>
std::vector<T> Node::values() const {
  const std::vector<size_t> sizes = shape();
  const double count = std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies());
  if (count > 1e6) require_memory(count * sizeof(T), "an array");
  std::vector<T> result(static_cast<size_t>(count));
  if (count > 0) read_ok(H5Dread(id_, type_of<T>(), H5S_ALL, H5S_ALL, H5P_DEFAULT, result.data()));
  return result;
}
template std::vector<float> Node::values() const;
template std::vector<double> Node::values() const;
template std::vector<uint64_t> Node::values() const;

void Node::read_into(View matrix) const {
  const std::vector<float> all = values<float>();
  if (all.size() != matrix.rows * matrix.cols) refuse("an array has the wrong shape");
  copy_rows({all.data(), matrix.rows, matrix.cols, matrix.cols}, matrix);
}

std::vector<std::string> Node::texts() const {
  const Node type = reading(H5Dget_type(id_));
  const size_t size = H5Tget_size(type.id_);
  std::string all(shape().at(0) * size, '\0');
  read_ok(H5Dread(id_, type.id_, H5S_ALL, H5S_ALL, H5P_DEFAULT, all.data()));
  std::vector<std::string> result;
  for (size_t at = 0; at < all.size(); at += size)
    result.emplace_back(&all[at], strnlen(&all[at], size));
  return result;
}

void Node::require_filters() const {
  const Node creation = reading(H5Dget_create_plist(id_));
  for (int index = 0; index < H5Pget_nfilters(creation.id_); ++index) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        read_ok(H5Pget_filter2(creation.id_, unsigned(index), nullptr, nullptr, nullptr,
                               name.size(), name.data(), nullptr));
    if (H5Zfilter_avail(filter) > 0) continue;
    refuse(
        "it is compressed with the filter '{}' (number {}), which this HDF5 lacks: save it with "
        "gzip",
        excerpt(name.data()), filter);
  }
}

void Node::read_slab(size_t axis, size_t first, size_t count, double* out) const {
  const std::vector<size_t> sizes = shape();
  std::vector<hsize_t> start(sizes.size());
  std::vector<hsize_t> extent(sizes.begin(), sizes.end());
  start[axis] = first;
  extent[axis] = count;
  const Node part = reading(H5Dget_space(id_));
  read_ok(
      H5Sselect_hyperslab(part.id_, H5S_SELECT_SET, start.data(), nullptr, extent.data(), nullptr));
  const Node memory = reading(H5Screate_simple(int(extent.size()), extent.data(), nullptr));
  read_ok(H5Dread(id_, H5T_NATIVE_DOUBLE, memory.id_, part.id_, H5P_DEFAULT, out));
}

Node Node::add_group(const std::string& path) const {
  return writing(H5Gcreate2(id_, path.c_str(), making_groups().id_, timeless(H5P_GROUP_CREATE).id_,
                            H5P_DEFAULT));
}

void Node::set(const std::string& attribute, std::string_view text) const {
  set_attribute(id_, attribute, text_type(text.size()).id_, std::string(text).c_str());
}

void Node::set_integer(const std::string& attribute, uint64_t value) const {
  set_attribute(id_, attribute, H5T_NATIVE_INT64, &value);
}

void Node::set_number(const std::string& attribute, double value) const {
  set_attribute(id_, attribute, H5T_NATIVE_DOUBLE, &value);
}

template <class T>
Node Node::add_array(const std::string& path, const T* values,
                     const std::vector<const Node*>& scales) const {
  return add_with_scales(id_, path, type_of<T>(), values, scales);
}
using Scales = const std::vector<const Node*>&;
template Node Node::add_array(const std::string&, const float*, Scales) const;
template Node Node::add_array(const std::string&, const double*, Scales) const;
template Node Node::add_array(const std::string&, const uint64_t*, Scales) const;
template Node Node::add_array(const std::string&, const uint8_t*, Scales) const;

Node Node::add_texts(const std::string& path, const std::vector<std::string>& texts,
                     const Node& scale) const {
  size_t size = 1;
  for (const std::string& text : texts) size = std::max(size, text.size());
  std::string all;
  for (const std::string& text : texts) all.append(text).append(size - text.size(), '\0');
  return add_with_scales(id_, path, text_type(size).id_, all.data(), {&scale});
}

// netCDF's readers, xarray's among them, know an axis without coordinates by these words.
Node Node::add_scale(const std::string& name, size_t size) const {
  return as_scale(add_dataset(id_, name, H5T_NATIVE_FLOAT, {size}, nullptr),
                  fmt::format("This is a netCDF dimension but not a netCDF variable.{:10}", size));
}

Node Node::add_scale(const std::string& name, std::span<const uint64_t> coordinates) const {
  return as_scale(
      add_dataset(id_, name, H5T_NATIVE_INT64, {coordinates.size()}, coordinates.data()), name);
}

// Of variable length, which Python reads as text and not as bytes.
Node Node::add_scale(const std::string& name, const std::vector<std::string>& labels) const {
  std::vector<const char*> pointers(labels.size());
  std::ranges::transform(labels, pointers.begin(), &std::string::c_str);
  return as_scale(add_dataset(id_, name, text_type(H5T_VARIABLE).id_, {labels.size()},
                              static_cast<const void*>(pointers.data())),
                  name);
}

}  // namespace helmholtz::hdf5
