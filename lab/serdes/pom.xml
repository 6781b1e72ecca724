<?xml version="1.0" encoding="UTF-8"?>
<!-- The serializers of AWS Glue and Apicurio, which lab/serialize-with runs. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>klane</groupId>
  <artifactId>other-serializers</artifactId>
  <version>1</version>
  <properties>
    <apicurio.version>2.6.13.Final</apicurio.version>
  </properties>
  <!-- Each has its own versions of the libraries that they share. -->
  <profiles>
    <profile>
      <id>glue</id>
      <dependencies>
        <dependency>
          <groupId>software.amazon.glue</groupId>
          <artifactId>schema-registry-serde</artifactId>
          <version>1.1.25</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>apicurio</id>
      <dependencies>
        <dependency>
          <groupId>io.apicurio</groupId>
          <artifactId>apicurio-registry-serdes-avro-serde</artifactId>
          <version>${apicurio.version}</version>
        </dependency>
        <dependency>
          <groupId>io.apicurio</groupId>
          <artifactId>apicurio-registry-serdes-protobuf-serde</artifactId>
          <version>${apicurio.version}</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
