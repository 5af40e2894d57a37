#include "core/chain/fixture.hpp"
#include "core/parcel/parcel.hpp"

namespace hotstart::test {
namespace {

class Signatures : public ChainTest {
 protected:
  // The first test vector of RFC 8032.
  fs::path secret = write_file(
      temp / "secret",
      "ed25519-secret:9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60\r\n");
  std::string signer = "ed25519:d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a";
  fs::path other_secret = write_file(temp / "other", "ed25519-secret:" + std::string(64, '1'));

  std::string why_refused() {
    Cache cache = new_host({.trusted_keys = signer});
    const Claim claim = cache.claim(key);
    EXPECT_FALSE(fs::exists(path_of(key)));
    return std::string(claim.miss_reason());
  }
};

TEST_F(Signatures, ASignedEntryIsAHitWhetherOrNotOneIsRequired) {
  for (const std::string& content : {std::string(3 << 20, 'x'), noise(3 << 20), std::string()}) {
    key = key.with(std::to_string(compiles.value()), true);
    build({.signing_key = secret}, content);
    EXPECT_TRUE(build({.trusted_keys = signer}) == content);
    EXPECT_TRUE(build({.signing_key = secret}) == content);
    EXPECT_TRUE(build() == content);
  }
  EXPECT_EQ(compiles.value(), 3);
}

TEST_F(Signatures, NothingElseComesIn) {
  build();
  EXPECT_TRUE(has(why_refused(), "it is unsigned"));
  build({.signing_key = other_secret});
  EXPECT_TRUE(has(why_refused(), "is not in trusted_keys"));

  open({.dir = share}).put(key, {});
  EXPECT_FALSE(new_host({.remote = share_url + "?readonly", .trusted_keys = signer}).get(key));
}

TEST_F(Signatures, AnyChangeIsRefusedBeforeItIsDecompressed) {
  build({.signing_key = secret}, std::string(1000, 'x'));
  const std::string whole = tier->at(key.digest());
  for (std::size_t i = offsetof(parcel::ParcelHeader, payload_digest); i < whole.size(); i += 13) {
    std::string forged = whole;
    forged[i] = static_cast<char>(forged[i] ^ 1);
    tier->set(key.digest(), forged);
    EXPECT_TRUE(has(why_refused(),
                    i < sizeof(parcel::ParcelHeader) ? "is not trusted" : "not what was signed"));
  }
}

TEST_F(Signatures, OneDoesNotCarryOverToAnotherKey) {
  build({.signing_key = secret});
  std::string moved = tier->at(key.digest());
  key = numbered(1);
  moved.replace(offsetof(parcel::ParcelHeader, key), sizeof(Digest), wire::bytes_of(key.digest()));
  tier->set(key.digest(), moved);
  EXPECT_TRUE(has(why_refused(), "its signature is wrong"));
}

TEST_F(Signatures, ASignerReplacesWhatIsUnsignedAndAHostThatCannotSignWritesNothing) {
  build({}, "forged");
  EXPECT_EQ(build({.trusted_keys = signer}, "local"), "local");
  EXPECT_EQ(tier->puts.value(), 1);
  EXPECT_EQ(build({.signing_key = secret}), "code");
  EXPECT_EQ(build({.trusted_keys = signer}, "local"), "code");
}

TEST_F(Signatures, ABadKeyFileIsAnErrorThatNamesIt) {
  for (const fs::path& file : {temp / "absent", write_file(temp / "public", signer)}) {
    const std::string message = message_of<UsageError>([&] { build({.signing_key = file}); });
    EXPECT_TRUE(has(message, file.native()));
    EXPECT_TRUE(has(message, "hotstart keygen"));
  }
}

}  // namespace
}  // namespace hotstart::test
