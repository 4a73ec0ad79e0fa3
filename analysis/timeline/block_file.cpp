#include "analysis/timeline/block_file.hpp"

#include <xxhash.h>
#include <zstd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <memory>
#include <system_error>

#include "analysis/timeline/file_io.hpp"

namespace gpuopt::timeline {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "gpuoptRC";
constexpr std::uint32_t kMaxBlockBytes = 256U << 20U;
constexpr std::size_t kReadBytes = 1U << 20U;
constexpr int kCompressionLevel = 1;

struct BlockHeader {
  std::uint64_t checksum;  // of the rest of the header and the stored bytes
  BlockType type;
  std::uint32_t stored_bytes;
  std::uint32_t plain_bytes;
  std::uint32_t reserved;
};
static_assert(sizeof(BlockHeader) == 24);

std::uint64_t checksum_of(std::string_view block) {
  block.remove_prefix(sizeof BlockHeader::checksum);
  return XXH64(block.data(), block.size(), 0);
}

[[noreturn]] void fail_to_read(const std::string& path) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot read " + path);
}

// Appends up to count bytes, and says whether there were as many. Memory grows only as they come.
bool read_more(const Descriptor& file, const std::string& path, std::size_t count,
               std::string& bytes) {
  while (count > 0) {
    const std::size_t had = bytes.size();
    bytes.resize(had + std::min(count, kReadBytes));
    const ssize_t got = ::read(file.get(), bytes.data() + had, bytes.size() - had);
    if (got < 0 && errno != EINTR) fail_to_read(path);
    bytes.resize(had + std::max<ssize_t>(got, 0));
    if (got == 0) return false;
    count -= bytes.size() - had;
  }
  return true;
}

// False for a file that was cut short inside its header.
bool read_file_header(const Descriptor& file, const std::string& path) {
  std::uint32_t version = 0;
  std::string bytes;
  const bool whole = read_more(file, path, kMagic.size() + sizeof version, bytes);
  if (!kMagic.starts_with(bytes.substr(0, kMagic.size()))) {
    throw std::runtime_error(path + " is not part of a gpuopt recording");
  }
  if (!whole) return false;
  std::memcpy(&version, bytes.data() + kMagic.size(), sizeof version);
  if (version > kRecordingVersion) {
    throw NewerVersion(path + " has recording version " + std::to_string(version) +
                       ", and this gpuopt reads up to version " +
                       std::to_string(kRecordingVersion) + "; use a newer gpuopt");
  }
  return true;
}

}  // namespace

std::string file_header(std::uint32_t version) {
  return std::string(kMagic).append(reinterpret_cast<const char*>(&version), sizeof version);
}

std::string encode_block(BlockType type, std::string_view contents) {
  thread_local const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(
      ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::runtime_error("cannot compress the recording: out of memory");
  // Most of it is never touched.
  const std::size_t most_bytes = ZSTD_compressBound(contents.size());
  const auto room = std::make_unique_for_overwrite<char[]>(most_bytes);
  const std::size_t stored = ZSTD_compressCCtx(context.get(), room.get(), most_bytes,
                                               contents.data(), contents.size(), kCompressionLevel);
  if (ZSTD_isError(stored) != 0) {
    throw std::runtime_error(std::string("cannot compress the recording: ") +
                             ZSTD_getErrorName(stored));
  }
  std::string block(sizeof(BlockHeader), '\0');
  block.append(room.get(), stored);
  const BlockHeader header{0, type, static_cast<std::uint32_t>(stored),
                           static_cast<std::uint32_t>(contents.size()), 0};
  std::memcpy(block.data(), &header, sizeof header);
  const std::uint64_t checksum = checksum_of(block);
  std::memcpy(block.data(), &checksum, sizeof checksum);
  return block;
}

bool read_blocks(const std::string& path, BlockType type,
                 const std::function<void(std::string_view contents)>& visit) {
  const Descriptor file = open_regular_file(path);
  if (!file) fail_to_read(path);
  if (!read_file_header(file, path)) return false;
  std::string block;
  std::string plain;
  for (BlockHeader header{}; read_more(file, path, sizeof header, block); block.clear()) {
    std::memcpy(&header, block.data(), sizeof header);
    if (header.stored_bytes > kMaxBlockBytes ||
        !read_more(file, path, header.stored_bytes, block) ||
        header.checksum != checksum_of(block)) {
      return false;
    }
    if (header.type != type || !visit) continue;
    if (header.plain_bytes > kMaxBlockBytes) return false;
    plain.resize(header.plain_bytes);
    if (ZSTD_decompress(plain.data(), plain.size(), block.data() + sizeof header,
                        header.stored_bytes) != plain.size()) {
      return false;
    }
    visit(plain);
  }
  return block.empty();
}

}  // namespace gpuopt::timeline
