#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <sstream>
#include <utility>

#include "base/os/file.hpp"
#include "remote/bucket/bucket_store.hpp"
#include "remote/module/stores.hpp"
#include "remote/s3/aws_xml.hpp"
#include "remote/s3/s3_bucket.hpp"

namespace hotstart::net {
namespace {

constexpr std::size_t kPartSize = 16 << 20;
constexpr std::size_t kLargestSinglePut = 2 * kPartSize;
constexpr std::size_t kMostParts = 10'000;
constexpr os::Duration kJoiningGrace = std::chrono::seconds(30);
constexpr const char* kBinaryType = "Content-Type: application/octet-stream";

/// Aborts itself unless it is completed, since parts that are left behind are paid for.
class MultipartUpload {
 public:
  MultipartUpload(const S3Bucket& bucket, std::string path)
      : bucket_(bucket), path_(std::move(path)) {
    const auto answer =
        bucket_.send({.method = "POST", .url = path_ + "?uploads=", .headers = {kBinaryType}});
    answer.require_success();
    id_ = percent_encode(AwsXml(answer.body).root().child_value("UploadId"));
    if (id_.empty()) throw not_s3("start an upload");
  }
  MultipartUpload(const MultipartUpload&) = delete;
  MultipartUpload& operator=(const MultipartUpload&) = delete;

  ~MultipartUpload() {
    if (!completed_) os::attempt([&] { bucket_.send({.method = "DELETE", .url = url()}); });
  }

  void add(std::string_view bytes) {
    const auto answer =
        bucket_.send({.method = "PUT",
                      .url = fmt::format("{}?partNumber={}&uploadId={}", path_, ++count_, id_),
                      .body = bytes});
    answer.require_success();
    auto part = parts_.append_child("Part");
    part.append_child("PartNumber").text() = count_;
    part.append_child("ETag").text() = answer.header("etag").c_str();
  }

  void complete() {
    std::ostringstream text;
    manifest_.save(text, "", pugi::format_raw);
    const auto answer = bucket_.send({.method = "POST",
                                      .url = url(),
                                      .headers = {"Content-Type: application/xml"},
                                      .body = text.view(),
                                      .grace = kJoiningGrace});
    answer.require_success();
    completed_ = AwsXml(answer.body).is("CompleteMultipartUploadResult");
    if (!completed_) {
      throw Fault(Fault::Kind::transient, "the upload's end was not confirmed");
    }
  }

 private:
  [[nodiscard]] std::string url() const { return fmt::format("{}?uploadId={}", path_, id_); }

  const S3Bucket& bucket_;
  std::string path_;
  std::string id_;
  pugi::xml_document manifest_;
  pugi::xml_node parts_ = manifest_.append_child("CompleteMultipartUpload");
  int count_ = 0;
  bool completed_ = false;
};

class S3Store final : public BucketStore {
 public:
  S3Store(const std::shared_ptr<const S3Bucket>& bucket, const remote::StoreOptions& options)
      : BucketStore(bucket, options), bucket_(bucket) {}

  bool get(const Digest& key, const Sink& sink) override {
    return found(bucket_->send({.url = path_of(key), .sink = sink}));
  }

  bool contains(const Digest& key) override {
    const auto answer = bucket_->send({.method = "HEAD", .url = path_of(key)});
    if (answer.status != 400 && answer.status != 403) return found(answer);
    // Only a body tells a missing object from a bad signature.
    const auto told = bucket_->send(
        {.url = path_of(key), .headers = {"Range: bytes=0-0"}, .sink = [](std::string_view) {}});
    return told.status == 416 || found(told);
  }

  void put(const Digest& key, std::string_view parcel) override {
    if (parcel.size() <= kLargestSinglePut) {
      bucket_
          ->send({.method = "PUT", .url = path_of(key), .headers = {kBinaryType}, .body = parcel})
          .require_success();
      return;
    }
    // All parts but the last are of one size, as R2 demands.
    const std::size_t size = std::max(kPartSize, (parcel.size() / kMostParts) + 1);
    MultipartUpload upload(*bucket_, path_of(key));
    for (std::size_t done = 0; done < parcel.size(); done += size) {
      upload.add(parcel.substr(done, size));
    }
    upload.complete();
  }

  void remove(const Digest& key) override {
    const auto answer = bucket_->send({.method = "DELETE", .url = path_of(key)});
    if (answer.status != 404) answer.require_success();
  }

 private:
  [[nodiscard]] std::string path_of(const Digest& key) const {
    return bucket_->path_of(object_name(key));
  }

  [[nodiscard]] bool found(const S3Bucket::Answer& answer) const {
    if (!answer.absent()) answer.require_success();
    if (answer.status == 403) {
      warn(
          fmt::format("{}. It counts as a miss: S3 says so of every absent object to those who "
                      "lack s3:ListBucket",
                      answer.fault->what()));
    }
    return answer.ok();
  }

  std::shared_ptr<const S3Bucket> bucket_;
};

}  // namespace

std::unique_ptr<remote::Store> open_s3_store(const settings::Url& url,
                                             const remote::StoreOptions& options) {
  return std::make_unique<S3Store>(std::make_shared<const S3Bucket>(url, options.timeout), options);
}

}  // namespace hotstart::net
