#include "formats/images.h"

#include "data/patches.h"
#include "tests/support/scratch.h"

namespace helmholtz {
namespace {

using Images = InScratch;

// Other programs wrote the fixtures: each shows 16 x 8 pixels whose level is 8 x + 16 y, once it is
// turned as its EXIF data says.
TEST_F(Images, OfAnyKindGiveTheSameGreyLevels) {
  const std::vector<fs::path> files = photographs_in(source_file("tests/fixtures/photographs"));
  EXPECT_EQ(files.size(), 17);
  for (const fs::path& file : files) {
    const Matrix image = read_photograph(file);
    ASSERT_EQ(std::pair(image.rows(), image.cols()), std::pair(size_t{8}, size_t{16})) << file;
    for (size_t y = 0; y < 8; ++y) {
      for (size_t x = 0; x < 16; ++x)
        ASSERT_NEAR(image[y][x], double(8 * x + 16 * y), file.extension() == ".jpg" ? 2 : 0.01)
            << file;
    }
    const std::string bytes = read_file(file);
    write_file("cut.png", bytes.substr(0, bytes.size() - 20));
    EXPECT_THAT([] { read_photograph("cut.png"); }, refuses("cut.png cannot be read")) << file;
  }
}

TEST_F(Images, AreScaledDownByAveraging) {
  const Matrix small =
      scale_down(read_photograph(source_file("tests/fixtures/photographs/grey16.png")), 8);
  EXPECT_EQ(small.rows(), 4);
  EXPECT_NEAR(small[1][3], 8 * 6.5 + 16 * 2.5, 0.01);
}

}  // namespace
}  // namespace helmholtz
