// Copies a file through Hadoop's own SequenceFile reader and writer, once for
// each codec and kind of compression. It made the other files here from plain.bin:
//
//   javac -cp 'HADOOP_JARS/*' -d /tmp/classes Recompress.java
//   java -cp '/tmp/classes:HADOOP_JARS/*' org.apache.sysds.runtime.matrix.data.Recompress plain.bin .
package org.apache.sysds.runtime.matrix.data;

import java.io.*;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.SequenceFile.*;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.util.ReflectionUtils;

// The two classes stand in for SystemDS's, and pass their bytes through.
class MatrixIndexes implements Writable {
  byte[] bytes;

  public void write(DataOutput out) throws IOException { out.write(bytes); }

  public void readFields(DataInput in) throws IOException { in.readFully(bytes = new byte[16]); }
}

class MatrixBlock extends MatrixIndexes {
  public void readFields(DataInput in) throws IOException { bytes = ((InputStream) in).readAllBytes(); }
}

public class Recompress {
  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    conf.setClass("fs.file.impl", RawLocalFileSystem.class, org.apache.hadoop.fs.FileSystem.class);
    // Small buffers give a small file several batches and chunks.
    conf.setInt("io.seqfile.compress.blocksize", 1000);
    conf.setInt("io.compression.codec.snappy.buffersize", 500);
    conf.setInt("io.compression.codec.lz4.buffersize", 500);
    Metadata metadata = new Metadata();
    metadata.set(new Text("note"), new Text("x".repeat(200)));
    for (String name : List.of("Default", "Gzip", "BZip2", "Snappy", "Lz4")) {
      for (CompressionType type : List.of(CompressionType.RECORD, CompressionType.BLOCK)) {
        Object codec = ReflectionUtils.newInstance(Class.forName("org.apache.hadoop.io.compress." + name + "Codec"), conf);
        try (SequenceFile.Reader in = new SequenceFile.Reader(conf, SequenceFile.Reader.file(new Path(args[0])));
            SequenceFile.Writer out = SequenceFile.createWriter(conf,
                SequenceFile.Writer.file(new Path(args[1], (name + "-" + type + ".bin").toLowerCase())),
                SequenceFile.Writer.keyClass(MatrixIndexes.class), SequenceFile.Writer.valueClass(MatrixBlock.class),
                SequenceFile.Writer.metadata(metadata), SequenceFile.Writer.compression(type, (CompressionCodec) codec))) {
          MatrixIndexes key = new MatrixIndexes();
          MatrixBlock value = new MatrixBlock();
          while (in.next(key, value)) {
            out.append(key, value);
          }
        }
      }
    }
  }
}
