// The little of HDF5 that this project needs. Everything written carries a checksum, has a
// dimension scale on every axis, and can be read by HDF5 1.10. Reading errors are InputErrors.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/matrix.h"
#include "formats/files.h"

namespace helmholtz::hdf5 {

// A file, group or dataset.
class Node {
 public:
  static Node open(const fs::path& path);
  static Node open_image(std::string_view bytes);

  void reopen(const fs::path& path);  // a file, forgetting what was read of it

  Node(int64_t id, bool writing);
  Node(Node&& other) noexcept;
  Node& operator=(Node&&) = delete;
  ~Node();

  int64_t id() const { return id_; }
  int64_t release() { return std::exchange(id_, -1); }

  bool has(const std::string& name) const;  // a direct child
  Node operator[](const std::string& path) const;
  std::vector<std::string> children() const;
  // Below this node at any depth, without scales, soft links and links that lead nowhere.
  std::vector<std::string> all_datasets() const;
  bool leads_to_dataset(const std::string& path) const;  // through links of any kind

  bool has_attribute(const std::string& name) const;
  std::vector<std::string> attributes() const;
  std::string text(const std::string& attribute) const;
  int64_t integer(const std::string& attribute) const;
  double number(const std::string& attribute) const;

  std::vector<size_t> shape() const;
  template <class T>  // float, double or uint64_t
  std::vector<T> values() const;
  void read_into(View matrix) const;  // refuses another number of values
  std::vector<std::string> texts() const;
  // Indices `first` to `first + count` of one axis, converted from any type of number.
  void read_slab(size_t axis, size_t first, size_t count, double* out) const;
  void require_filters() const;  // refuses a dataset whose compression this HDF5 cannot undo

  Node add_group(const std::string& path) const;
  void set(const std::string& attribute, std::string_view text) const;
  void set_integer(const std::string& attribute, uint64_t value) const;
  void set_number(const std::string& attribute, double value) const;

  // Its shape is that of the `scales`, which come from `add_scale`.
  template <class T>  // float, double, uint64_t or uint8_t
  Node add_array(const std::string& path, const T* values,
                 const std::vector<const Node*>& scales) const;
  Node add_texts(const std::string& path, const std::vector<std::string>& texts,
                 const Node& scale) const;

  Node add_scale(const std::string& name, size_t size) const;  // an axis without coordinates
  Node add_scale(const std::string& name, std::span<const uint64_t> coordinates) const;
  Node add_scale(const std::string& name, const std::vector<std::string>& labels) const;

 private:
  int64_t id_;
};

// HDF5's signature starts a file, or follows a user block of 512 bytes or twice, four times...
// that. `is_file` looks anywhere, and `has_signature` in the first bytes of a file that may be
// gzipped.
constexpr size_t kSignatureReach = 4096 + 8;
bool has_signature(std::string_view head);
bool is_file(const fs::path& path);

// Makes the file in memory, and writes it in one piece.
void write(const fs::path& path, const std::function<void(const Node& root)>& fill);

}  // namespace helmholtz::hdf5
