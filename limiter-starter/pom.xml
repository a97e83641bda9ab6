<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.limiter</groupId>
    <artifactId>limiter-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>limiter-starter</artifactId>
  <name>limiter-starter</name>
  <description>The one dependency that an application adds</description>

  <properties>
    <module.name>io.limiter.starter</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.limiter</groupId>
      <artifactId>limiter-autoconfigure</artifactId>
      <version>${project.version}</version>
      <exclusions>
        <!-- Not needed. Its absence tells DeclaredLibraries that only the limiter brought Caffeine. -->
        <exclusion>
          <groupId>com.google.errorprone</groupId>
          <artifactId>error_prone_annotations</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-data-redis</artifactId>
      <exclusions>
        <!-- Not needed. Their absence tells DeclaredLibraries that only the limiter brought Spring Data Redis. -->
        <exclusion>
          <groupId>org.springframework</groupId>
          <artifactId>spring-oxm</artifactId>
        </exclusion>
        <exclusion>
          <groupId>redis.clients.authentication</groupId>
          <artifactId>redis-authx-core</artifactId>
        </exclusion>
        <!-- Boot 4's modules that would add Spring Data's web support, and proxy every @Repository. -->
        <exclusion>
          <groupId>org.springframework.boot</groupId>
          <artifactId>spring-boot-data-commons</artifactId>
        </exclusion>
        <exclusion>
          <groupId>org.springframework.boot</groupId>
          <artifactId>spring-boot-transaction</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-aop</artifactId>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>flatten-maven-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
