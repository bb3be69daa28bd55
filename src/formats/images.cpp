#include "formats/images.h"

#include <cstdio>  // jpeglib.h needs it first

#include <jpeglib.h>
// It needs jpeglib.h first.
#include <jerror.h>
#include <libexif/exif-data.h>
#include <png.h>

#include <array>
#include <cmath>
#include <memory>
#include <set>

#include "core/error.h"
#include "core/limits.h"
#include "core/numbers.h"
#include "core/text.h"

namespace helmholtz {
namespace {

constexpr std::string_view kExifMark("Exif\0\0", 6);

Matrix blank_image(size_t height, size_t width) {
  if (height == 0 || width == 0) refuse("it has no pixels");
  require_memory(12.0 * double(height) * double(width),
                 fmt::format("{} x {} pixels", width, height));
  return {height, width};
}

// Samples of one or two bytes, high byte first, one or three to a pixel, with JPEG's luminance.
void to_grey(const uint8_t* samples, size_t channels, unsigned white, std::span<float> row) {
  const auto sample = [&](size_t i) {
    return white > 255 ? 256 * samples[2 * i] + samples[2 * i + 1] : samples[i];
  };
  for (size_t x = 0; x < row.size(); ++x) {
    const double level =
        channels == 1
            ? sample(x)
            : (299 * sample(3 * x) + 587 * sample(3 * x + 1) + 114 * sample(3 * x + 2)) / 1000.0;
    row[x] = float(level * 255 / white);
  }
}

// Turns or mirrors the pixels as the EXIF data of a camera says, which starts with "Exif\0\0".
Matrix set_upright(Matrix stored, std::string_view exif) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
      exif_data_new_from_data(reinterpret_cast<const uint8_t*>(exif.data()), unsigned(exif.size())),
      exif_data_unref);
  const ExifEntry* entry =
      data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return stored;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
  if (orientation < 2 || orientation > 8) return stored;
  const bool transposed = orientation >= 5;
  const bool rows_reversed = std::set{3, 4, 6, 7}.contains(orientation);
  const bool columns_reversed = std::set{2, 3, 7, 8}.contains(orientation);
  Matrix upright(transposed ? stored.cols() : stored.rows(),
                 transposed ? stored.rows() : stored.cols());
  for (size_t y = 0; y < stored.rows(); ++y) {
    for (size_t x = 0; x < stored.cols(); ++x) {
      (transposed ? upright[x][y] : upright[y][x]) =
          stored[rows_reversed ? stored.rows() - 1 - y : y]
                [columns_reversed ? stored.cols() - 1 - x : x];
    }
  }
  return upright;
}

// Both libraries let their error handlers leave by an exception.
Matrix decode_png(std::string_view bytes) {
  struct Decoder {
    png_structp png = png_create_read_struct(
        PNG_LIBPNG_VER_STRING, nullptr,
        [](png_structp, png_const_charp message) { refuse("{}", message); },
        [](png_structp, png_const_charp) {});
    png_infop info = png_create_info_struct(png);
    ~Decoder() { png_destroy_read_struct(&png, &info, nullptr); }
  } decoder;
  png_structp png = decoder.png;
  png_set_read_fn(png, &bytes, [](png_structp self, png_bytep out, size_t size) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(self));
    if (rest.copy(reinterpret_cast<char*>(out), size) != size) refuse("it ends early");
    rest.remove_prefix(size);
  });
  png_read_info(png, decoder.info);
  Matrix image =
      blank_image(png_get_image_height(png, decoder.info), png_get_image_width(png, decoder.info));
  png_set_expand(png);
  png_set_strip_alpha(png);
  png_set_interlace_handling(png);
  png_read_update_info(png, decoder.info);
  const size_t row_bytes = png_get_rowbytes(png, decoder.info);
  std::vector<uint8_t> samples(image.rows() * row_bytes);
  std::vector<png_bytep> rows(image.rows());
  for (size_t y = 0; y < rows.size(); ++y) rows[y] = &samples[y * row_bytes];
  png_read_image(png, rows.data());
  png_read_end(png, decoder.info);
  for (size_t y = 0; y < rows.size(); ++y) {
    to_grey(rows[y], png_get_channels(png, decoder.info),
            png_get_bit_depth(png, decoder.info) == 16 ? 65535 : 255, image.view().row(y));
  }
  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  if (png_get_eXIf_1(png, decoder.info, &size, &exif) == 0) return image;
  return set_upright(std::move(image),
                     std::string(kExifMark).append(reinterpret_cast<const char*>(exif), size));
}

void refuse_jpeg(j_common_ptr decoder) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  decoder->err->format_message(decoder, message.data());
  refuse("{}", message.data());
}

// To the library, lost pixels are only a warning. These warnings lose none.
void judge_jpeg_message(j_common_ptr decoder, int level) {
  static const std::set<int> kHarmless{JWRN_EXTRANEOUS_DATA, JWRN_JFIF_MAJOR, JWRN_ADOBE_XFORM,
                                       JWRN_NOT_SEQUENTIAL};
  if (level < 0 && !kHarmless.contains(decoder->err->msg_code)) refuse_jpeg(decoder);
}

// In place. Adobe's programs, which write nearly all such files, store the inks inverted.
void inks_to_rgb(std::span<uint8_t> samples, bool inverted) {
  for (size_t x = 0; x < samples.size() / 4; ++x) {
    const auto light = [&](size_t ink) {
      return inverted ? samples[4 * x + ink] : 255 - samples[4 * x + ink];
    };
    const int black = light(3);
    for (size_t c = 0; c < 3; ++c) samples[3 * x + c] = uint8_t(light(c) * black / 255);
  }
}

Matrix decode_jpeg(std::string_view bytes) {
  struct Decoder : jpeg_decompress_struct {
    ~Decoder() { jpeg_destroy_decompress(this); }
  };
  jpeg_error_mgr errors{};
  Decoder decoder{};
  decoder.err = jpeg_std_error(&errors);
  errors.error_exit = refuse_jpeg;
  errors.emit_message = judge_jpeg_message;
  jpeg_create_decompress(&decoder);
  jpeg_mem_src(&decoder, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  jpeg_save_markers(&decoder, JPEG_APP0 + 1, 0xFFFF);
  jpeg_read_header(&decoder, TRUE);
  Matrix image = blank_image(decoder.image_height, decoder.image_width);
  const bool inks = decoder.out_color_space == JCS_CMYK;
  if (!inks) decoder.out_color_space = JCS_GRAYSCALE;
  jpeg_start_decompress(&decoder);
  std::vector<uint8_t> samples(image.cols() * (inks ? 4 : 1));
  for (size_t y = 0; y < image.rows(); ++y) {
    uint8_t* row = samples.data();
    jpeg_read_scanlines(&decoder, &row, 1);
    if (inks) inks_to_rgb(samples, decoder.saw_Adobe_marker != 0);
    to_grey(row, inks ? 3 : 1, 255, image.view().row(y));
  }
  for (jpeg_saved_marker_ptr marker = decoder.marker_list; marker != nullptr;
       marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with(kExifMark)) return set_upright(std::move(image), data);
  }
  return image;
}

Matrix decode_pgm(std::string_view bytes) {
  const bool plain = bytes[1] == '2';
  bytes.remove_prefix(2);
  const auto next_number = [&] {
    for (bytes = bytes.substr(std::min(bytes.find_first_not_of(" \t\r\n"), bytes.size()));
         bytes.starts_with('#');) {
      bytes.remove_prefix(
          std::min(bytes.find_first_not_of(" \t\r\n", bytes.find('\n')), bytes.size()));
    }
    if (bytes.empty()) refuse("it ends early");
    const std::string_view digits = bytes.substr(0, bytes.find_first_of(" \t\r\n"));
    bytes.remove_prefix(std::min(digits.size() + 1, bytes.size()));
    return parse_count(digits);
  };
  const size_t width = next_number();
  const size_t height = next_number();
  const size_t white = next_number();
  if (white == 0 || white > 65535) refuse("its largest grey level is {}", white);
  const size_t sample_bytes = !plain && white > 255 ? 2 : 1;
  if (double(width) * double(height) * double(sample_bytes) > double(bytes.size()))
    refuse("it ends early");
  Matrix image = blank_image(height, width);
  for (size_t y = 0; y < height; ++y) {
    if (plain) {
      for (float& level : image.view().row(y))
        level = float(double(next_number()) * 255 / double(white));
    } else {
      to_grey(reinterpret_cast<const uint8_t*>(&bytes[y * width * sample_bytes]), 1,
              unsigned(white), image.view().row(y));
    }
  }
  return image;
}

}  // namespace

std::vector<fs::path> photographs_in(const fs::path& folder) {
  static const std::set<std::string> kEndings{".png", ".jpg", ".jpeg", ".pgm"};
  std::vector<fs::path> files;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!hidden && !entry.is_directory() &&
        kEndings.contains(lower_case(entry.path().extension().string()))) {
      files.push_back(entry.path());
    }
  }
  if (error) refuse("{}: {}", folder.string(), error.message());
  if (files.empty()) refuse("{} holds no PNG, JPEG or PGM file", folder.string());
  std::ranges::sort(files);
  return files;
}

Matrix read_photograph(const fs::path& path) {
  const std::string bytes = read_file(path);
  return in_context(path.string() + " cannot be read as an image", [&] {
    if (bytes.starts_with("\x89PNG")) return decode_png(bytes);
    if (bytes.starts_with("\xFF\xD8")) return decode_jpeg(bytes);
    if (bytes.starts_with("P5") || bytes.starts_with("P2")) return decode_pgm(bytes);
    refuse("it is not PNG, JPEG or PGM");
  });
}

std::string encode_png(ConstView grey) {
  std::vector<uint8_t> pixels;
  for (const float level : without_padding(grey)) {
    pixels.push_back(uint8_t(std::lround(255 * std::clamp(level, 0.0F, 1.0F))));
  }
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = png_uint_32(grey.cols);
  image.height = png_uint_32(grey.rows);
  image.format = PNG_FORMAT_GRAY;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
    fail("cannot make a PNG image: {}", image.message);
  }
  return bytes.erase(size);
}

}  // namespace helmholtz
