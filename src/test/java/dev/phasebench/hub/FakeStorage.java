package dev.phasebench.hub;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;

/** The LFS storage behind {@link FakeHub}: contents by their SHA-256, at signed URLs. */
record FakeStorage(String origin, String verifyUrl, Map<String, byte[]> objects) {
    private static final int PART_BYTES = 1500;

    Map<String, Object> offer(JsonNode object) {
        String oid = object.path("oid").asString();
        int size = object.path("size").asInt();
        var header = new HashMap<String, String>();
        if (size > PART_BYTES) {
            header.put("chunk_size", Integer.toString(PART_BYTES));
            IntStream.rangeClosed(1, (size + PART_BYTES - 1) / PART_BYTES)
                    .forEach(part -> header.put(Integer.toString(part), signed(oid + "." + part)));
        }
        return objects.containsKey(oid)
                ? Map.of("oid", oid, "size", size)
                : Map.of(
                        "oid",
                        oid,
                        "size",
                        size,
                        "actions",
                        Map.of(
                                "upload",
                                Map.of("href", signed(oid), "header", header),
                                "verify",
                                Map.of("href", verifyUrl)));
    }

    void store(Call call, String key) throws IOException {
        if (call.method().equals("PUT")) {
            objects.put(key, call.body());
            call.with("ETag", '"' + key + '"').send(200, new byte[0]);
        } else if (call.method().equals("POST")) {
            var whole = new ByteArrayOutputStream();
            call.json()
                    .path("parts")
                    .forEach(part -> whole.writeBytes(
                            objects.get(part.path("etag").asString().replace("\"", ""))));
            objects.put(key, whole.toByteArray());
            call.send(RemoteFile.sha256(whole.toByteArray()).equals(key) ? 200 : 400, new byte[0]);
        } else {
            call.sendRange(objects.get(key));
        }
    }

    String signed(String key) {
        return origin + "/storage/" + key + "?Signature=made-up-signature";
    }
}
